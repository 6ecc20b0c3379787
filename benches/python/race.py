"""Times the Python package beside its rivals, in one process, on data folders.

It needs the packages clarabel for `solvers`, and autogluon.core for `methods`.
"""

import argparse
import statistics
import warnings
from collections.abc import Callable
from pathlib import Path

from common import head, read, row, seconds
from mlr_combine import AutoCombiner, MLRCombiner, compare, solvers


def race_solvers(folders: list[Path]) -> None:
    import working_set

    ours = [name for name in solvers() if name != "clarabel-direct"]
    leads: dict[tuple[str, str], list[float]] = {}
    head("set", "cost", *(f"{name} (ms)" for name in ours), "rival (ms)", "its gap")
    for folder in folders:
        stored, rescaled, labels = read(folder)
        for loss in "cross-entropy", "quadratic":
            times = [seconds(MLRCombiner(loss, name).fit, stored, labels) for name in ours]
            theirs = seconds(working_set.fit, rescaled, labels, loss)
            gap = working_set.fit(rescaled, labels, loss)[1]
            row(folder.name, loss, *(1e3 * time for time in [*times, theirs]), gap)
            for name, time in zip(ours, times, strict=True):
                leads.setdefault((name, loss), []).append(theirs / time)
    head("backend", "cost", "lead, geometric mean", "least lead")
    for (name, loss), own in leads.items():
        row(name, loss, statistics.geometric_mean(own), min(own))


def race_methods(folders: list[Path]) -> None:
    import blenders

    races: dict[str, tuple[Callable[..., object], Callable[..., object]]] = {
        "auto": (AutoCombiner().fit, blenders.tempered_selection),
        "compare": (compare, blenders.tempered_selection),
        "logistic": (MLRCombiner(method="logistic", penalty=1.0).fit, blenders.stacker),
        "greedy": (MLRCombiner(method="greedy").fit, blenders.selection),
    }
    head("set", "N × P × Q", *(column for name in races for column in (f"{name} (s)", "lead")))
    for folder in folders:
        stored, rescaled, labels = read(folder)
        theirs = {
            rival: seconds(rival, rescaled, labels) for rival in dict.fromkeys(r for _, r in races.values())
        }
        cells: list[float] = []
        for work, rival in races.values():
            time = seconds(work, stored, labels)
            cells += [time, theirs[rival] / time]
        row(folder.name, "{1} × {0} × {2}".format(*stored.shape), *cells)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("race", choices=["solvers", "methods"])
    parser.add_argument("folders", type=Path, nargs="+")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    (race_solvers if arguments.race == "solvers" else race_methods)(arguments.folders)
