"""One problem in random layouts, fitted through one interface and predicted through the other."""

import io
import os
import subprocess
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl
import pytest
from mlr_combine import MLRCombiner, load
from scipy.optimize import nnls

pytestmark = pytest.mark.skipif("MLR_COMMAND" not in os.environ, reason="needs MLR_COMMAND")

NAMES = ["forest", "network", "bayes", "boost"]
LABELS = [
    [0, 1, 2, 3],
    [1, 2, 3, 4],
    [-1, 1, 10, 20],
    [0.0, 1.0, 2.0, 3.0],
    ["ant", "bee", "cow", "é f"],
    [False, True],
]
# Each layout says whether it names the classifiers, and whether it names the classes.
FILES = {
    "csv": (1, 1),
    "parquet": (1, 1),
    "wide": (1, 1),
    "npy": (1, 0),
    "bare": (1, 0),
    "stack": (0, 0),
    "lone": (1, 0),
}
MEMORY = {
    "frames": (1, 1),
    "polars": (1, 1),
    "wide": (1, 1),
    "dict": (1, 0),
    "list": (0, 0),
    "matrix": (0, 0),
    "stack": (0, 0),
    "lone": (1, 0),
}


class Refusal(Exception):
    pass


@dataclass
class Stage:
    """Some rows as a user holds them: in an order of classifiers and, for each, of classes."""

    prefix: str
    probabilities: np.ndarray
    labels: list
    classifiers: list
    classes: list

    def blocks(self):
        return {NAMES[at]: self.probabilities[at][:, self.classes[at]] for at in self.classifiers}

    def frames(self, style):
        headers = [[style.format(self.labels[k]) for k in self.classes[at]] for at in self.classifiers]
        return {
            name: pd.DataFrame(block, columns=own)
            for (name, block), own in zip(self.blocks().items(), headers, strict=True)
        }

    def one_table(self, layout):
        if layout == "lone":
            return pd.DataFrame({NAMES[at]: self.probabilities[at][:, 1] for at in self.classifiers})
        return pd.concat([frame.add_prefix(name + "_") for name, frame in self.frames("{}").items()], axis=1)

    def in_memory(self, layout, random):
        if layout in ("frames", "polars"):
            frames = self.frames(random.choice(["{}", "prediction_{}"]))
            return (
                frames
                if layout == "frames"
                else {name: pl.from_pandas(frame) for name, frame in frames.items()}
            )
        if layout in ("wide", "lone"):
            return self.one_table(layout)
        blocks = list(self.blocks().values())
        return {
            "dict": self.blocks(),
            "list": blocks,
            "matrix": np.hstack(blocks),
            "stack": np.stack(blocks),
        }[layout]

    def in_files(self, layout, random):
        if layout == "stack":
            np.save(self.prefix + "all.npy", np.stack(list(self.blocks().values())))
            return [self.prefix + "all.npy"]
        if layout in ("wide", "lone"):
            self.one_table(layout).to_csv(self.prefix + "all.csv", index=False)
            return [self.prefix + "all.csv"]
        paths = []
        for name, frame in self.frames(random.choice(["{}", "p_{}"])).items():
            paths.append(f"{self.prefix}{name}.{layout}")
            shuffled = (
                frame.set_axis([f"r{row}" for row in frame.index])
                .rename_axis("id")
                .sample(frac=1, random_state=random.integers(99))
            )
            if layout == "npy":
                np.save(paths[-1], frame.to_numpy())
            elif layout == "bare":
                np.savetxt(paths[-1], frame.to_numpy())
            elif layout == "parquet":
                shuffled.to_parquet(
                    paths[-1], compression=str(random.choice(["snappy", "zstd", "gzip", "brotli", "lz4"]))
                )
            else:
                shuffled.to_csv(paths[-1], sep=random.choice([",", ";", "\t"]))
        return paths


def command(*arguments):
    done = subprocess.run([os.environ["MLR_COMMAND"], *map(str, arguments)], capture_output=True, text=True)
    if done.returncode == 1:
        raise Refusal(done.stderr)
    assert done.returncode == 0, done.stderr
    return done.stdout


def best_pool(probabilities, y):
    """Least squares on the simplex, with the sum as one heavy equation."""
    columns = probabilities.reshape(len(probabilities), -1).T
    targets = np.eye(probabilities.shape[2])[y].ravel()
    return nnls(np.vstack([columns, np.full(len(probabilities), 1e5)]), np.append(targets, 1e5))[0]


def round_trip(seed):
    random = np.random.default_rng(seed)
    labels = LABELS[random.integers(len(LABELS))][: random.integers(2, 5)]
    count, classes = random.integers(2, 5), len(labels)
    y = np.arange(200) % classes
    scores = np.exp(
        random.uniform(1, 3, (count, 1, 1)) * (np.eye(classes)[y] + random.normal(size=(count, 200, classes)))
    )
    probabilities = scores / scores.sum(2, keepdims=True)
    expected = np.tensordot(best_pool(probabilities[:, :150], y[:150]), probabilities[:, 150:], 1)
    truth = np.array(labels)[y[:150]]

    fits_files, predicts_files = [(True, False), (False, True), (True, True), (False, False)][seed % 4]
    kinds = [FILES if uses_files else MEMORY for uses_files in (fits_files, predicts_files)]
    first, second = (
        random.choice([name for name in kind if name != "lone" or classes == 2]) for kind in kinds
    )
    (names_classifiers, names_classes), (finds_classifiers, finds_classes) = kinds[0][first], kinds[1][second]

    def some_orders(are_named):
        return [random.permutation(classes) if are_named else np.arange(classes) for _ in range(count)]

    train = Stage(
        "oof_", probabilities[:, :150], labels, random.permutation(count), some_orders(names_classes)
    )
    # What has no names on either side is in its training order.
    order = random.permutation(count) if names_classifiers and finds_classifiers else train.classifiers
    new = Stage(
        "test_", probabilities[:, 150:], labels, order, some_orders(True) if finds_classes else train.classes
    )

    if fits_files:
        pd.DataFrame({"id": [f"r{row}" for row in range(150)], "label": truth}).to_csv("y.csv", index=False)
        flags = [] if names_classes else [f"--classes={','.join(map(str, labels))}"]
        flags += [f"--positive={labels[1]}"] if first == "lone" else []
        command(
            "fit",
            *train.in_files(first, random),
            "--labels=y.csv",
            "--method=pool",
            "--loss=quadratic",
            "--smoothing=0",
            "-o",
            "model.json",
            *flags,
        )
    else:
        MLRCombiner("quadratic", smoothing=0, method="pool").fit(train.in_memory(first, random), truth).save(
            "model.json"
        )

    if predicts_files:
        flags = [f"--positive={labels[1]}"] if second == "lone" and first != "lone" else []
        text = command("predict", "model.json", *new.in_files(second, random), "--with-class", *flags)
        table = pd.read_csv(io.StringIO(text))
        table = table.set_index("id").loc[[f"r{row}" for row in range(50)]] if "id" in table else table
        headers = [str(label) if str(label) in table else f"{label:g}" for label in labels]
        found, predicted = table[headers].to_numpy(), table["predicted"].to_numpy()
    else:
        model, X = load("model.json"), new.in_memory(second, random)
        assert model.classes_.tolist() == labels and model.classes_.dtype.kind == truth.dtype.kind
        found, predicted = model.predict_proba(X), model.predict(X)
    np.testing.assert_allclose(found, expected, atol=1e-5, err_msg=f"{seed}: {first}, then {second}")
    assert predicted.tolist() == [labels[at] for at in found.argmax(1)]


def test_any_layout_gives_the_clean_answer_or_a_refusal(tmp_path, monkeypatch):
    seeds, refusals = range(int(os.environ.get("MLR_SEEDS", 400))), {}
    warnings.simplefilter("error")
    for seed in seeds:
        (tmp_path / str(seed)).mkdir()
        monkeypatch.chdir(tmp_path / str(seed))
        try:
            round_trip(seed)
        except (Refusal, ValueError) as refusal:
            refusals[seed] = str(refusal)
    print(*(f"{seed}: {message.strip()}" for seed, message in refusals.items()), sep="\n")
    assert len(refusals) < len(seeds) / 4
