"""Python against the command on real data. docs/testing.md describes the two variables."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from mlr_combine import MLRCombiner, load

FOLDERS = sorted(Path(os.environ["MLR_REFERENCE"], "data").iterdir()) if "MLR_REFERENCE" in os.environ else []


def command(*arguments):
    return subprocess.run([os.environ["MLR_COMMAND"], *arguments], check=True, capture_output=True).stdout


@pytest.mark.parametrize("loss", ["quadratic", "cross-entropy"])
@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_both_give_one_objective_and_open_each_others_files(folder, loss, tmp_path):
    X, y = np.load(folder / "probs.npy"), np.load(folder / "labels.npy")
    ours, theirs, output = tmp_path / "ours.json", tmp_path / "theirs.json", tmp_path / "out.npy"
    model = MLRCombiner(loss).fit(X, y)
    model.save(ours)
    fit = command(
        "fit", folder / "probs.npy", "--labels", folder / "labels.npy", "--loss", loss, "--json", "-o", theirs
    )
    assert json.loads(fit)["objective"] == model.objective_
    command("predict", ours, folder / "probs.npy", "-o", output)
    np.testing.assert_array_equal(np.load(output), load(theirs).predict_proba(X))
