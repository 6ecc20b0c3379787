"""Write out-of-fold probabilities of four classifiers on scikit-learn's bundled digits.

The data is the test set of "Optical Recognition of Handwritten Digits" by E. Alpaydin and
C. Kaynak (1998), from the UCI Machine Learning Repository, under CC BY 4.0.
"""

from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier


def main() -> None:
    features, labels = load_digits(return_X_y=True)
    folder, ids = Path(__file__).parent, np.arange(len(labels))
    classifiers = {
        "bayes": GaussianNB(),
        "forest": RandomForestClassifier(random_state=0),
        "logistic": LogisticRegression(C=0.1, max_iter=5000),
        "neighbours": KNeighborsClassifier(15),
    }
    # Half of each image is hidden, so that the classifiers make enough mistakes to learn from.
    features = features[:, :32]
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    header = "id," + ",".join(f"p{digit}" for digit in range(10))
    (folder / "models").mkdir(exist_ok=True)
    for name, classifier in classifiers.items():
        outputs = cross_val_predict(classifier, features, labels, cv=folds, method="predict_proba")
        table = np.column_stack([ids, outputs.round(4)])
        np.savetxt(folder / "models" / f"{name}.csv", table, "%g", ",", header=header, comments="")
    table = np.column_stack([ids, labels])
    np.savetxt(folder / "labels.csv", table, "%d", ",", header="id,label", comments="")


if __name__ == "__main__":
    main()
