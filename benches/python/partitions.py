"""Fits a data folder on two Dask workers that cannot hold it, and then in memory."""

import argparse
import resource
import time
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import numpy as np
from common import Array, head, row, side_by_side
from distributed import Client, LocalCluster
from mlr_combine import AutoCombiner, MLRCombiner
from sklearn.base import clone
from sklearn.metrics import log_loss

# The last rows are kept back to score the models.
TEST_ROWS = 200_000


def read_rows(path: Path, rows: slice) -> Array:
    stored = np.load(path, mmap_mode="r")
    return np.array(stored[rows]) if stored.ndim == 1 else side_by_side(stored[:, rows])


def lazily(path: Path, parts: list[slice], meta: Array) -> Any:
    pieces = [
        (dask.delayed(read_rows)(path, rows), (rows.stop - rows.start, *meta.shape[1:])) for rows in parts
    ]
    return da.concatenate([da.from_delayed(piece, shape, meta.dtype) for piece, shape in pieces])


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3


def main(folder: Path, memory_limit: str, height: int) -> None:
    paths = [folder / "probs.npy", folder / "labels.npy"]
    count = len(np.load(paths[1], mmap_mode="r")) - TEST_ROWS
    parts = [slice(first, min(first + height, count)) for first in range(0, count, height)]
    test = [read_rows(path, slice(count, None)) for path in paths]
    lazy = [lazily(path, parts, meta) for path, meta in zip(paths, test, strict=True)]
    models = {"cross-entropy": MLRCombiner(), "quadratic": MLRCombiner("quadratic"), "auto": AutoCombiner()}

    times = {}
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, memory_limit=memory_limit, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client:
        for name, model in models.items():
            started = time.perf_counter()
            model.fit(*lazy)
            times[name] = time.perf_counter() - started
            print(f"{name}: {model.n_rounds_} rounds in {times[name]:.0f} s", flush=True)
        peak = max(client.run(peak_megabytes).values())
    print(f"{lazy[0].nbytes / 1e9:.1f} GB in {len(parts)} partitions. A worker's peak was {peak:.0f} MB.")

    whole = [read_rows(path, slice(count)) for path in paths]
    head(
        "fit",
        "rounds",
        "Dask (s)",
        "a round (s)",
        "in memory (s)",
        "objectives' difference",
        "held-out loss ÷ local",
    )
    for name, model in models.items():
        started = time.perf_counter()
        local = clone(model).fit(*whole)
        elapsed = time.perf_counter() - started
        losses = [log_loss(test[1], own.predict_proba(test[0])) for own in (model, local)]
        rounds = model.n_rounds_ or 0
        difference = abs(model.objective_ - local.objective_)
        row(
            name,
            rounds,
            times[name],
            times[name] / rounds,
            elapsed,
            difference,
            f"{losses[0] / losses[1]:.4f}",
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--memory-limit", default="500MB", help="that of each worker")
    parser.add_argument("--rows", type=int, default=50_000, help="the rows in a partition")
    arguments = parser.parse_args()
    main(arguments.folder, arguments.memory_limit, arguments.rows)
