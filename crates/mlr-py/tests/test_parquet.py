"""Parquet as pyarrow and Spark write it, through the command."""

import datetime
import decimal
import json
import os
import subprocess
import uuid

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

pytestmark = pytest.mark.skipif("MLR_COMMAND" not in os.environ, reason="needs MLR_COMMAND")

ROWS = 60
RANDOM = np.random.default_rng(0)
LABELS = np.arange(ROWS) % 3
PROBABILITIES = 0.7 * RANDOM.dirichlet(np.ones(3), ROWS) + 0.3 * np.eye(3)[LABELS]
LOG_LOSS = -np.log(PROBABILITIES[np.arange(ROWS), LABELS]).mean()
SHUFFLE = RANDOM.permutation(ROWS)

IDS = {
    "large": pa.array([2**63 + row for row in range(ROWS)], pa.uint64()),
    "date": pa.array([datetime.date(2020, 1, 1) + datetime.timedelta(row) for row in range(ROWS)]),
    "moment": pa.array([datetime.datetime(2020, 1, 1, 5, row) for row in range(ROWS)]),
    "decimal": pa.array([decimal.Decimal(10**20 + row) for row in range(ROWS)]),
    "text": pa.array([str(uuid.UUID(int=row)) for row in range(ROWS)]).dictionary_encode(),
}
VECTORS = {
    "list": pa.array(PROBABILITIES.tolist()),
    "fixed": pa.array(PROBABILITIES.tolist(), pa.list_(pa.float64(), 3)),
    "spark": pa.array(
        [
            {"type": 1, "size": None, "indices": None, "values": row}
            if at % 2
            else {"type": 0, "size": 3, "indices": [0, 1, 2], "values": row}
            for at, row in enumerate(PROBABILITIES.tolist())
        ],
        pa.struct(
            {
                "type": pa.int8(),
                "size": pa.int32(),
                "indices": pa.list_(pa.int32()),
                "values": pa.list_(pa.float64()),
            }
        ),
    ),
}


def log_loss(folder, ids):
    """That of the input `model.parquet`, against a text file of labels in another order."""
    rows = "".join(f"{ids[row].as_py()},{LABELS[row]}\n" for row in SHUFFLE)
    (folder / "labels.csv").write_text(f"id,label\n{rows}")
    arguments = "fit model.parquet --labels labels.csv --method mean --smoothing 0 --json".split()
    done = subprocess.run([os.environ["MLR_COMMAND"], *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["training_loss"]


@pytest.mark.parametrize("vector", VECTORS)
@pytest.mark.parametrize("kind", IDS)
def test_vectors_align_by_typed_ids(tmp_path, kind, vector):
    table = pa.table({"id": IDS[kind], "probability": VECTORS[vector]})
    pq.write_table(table, tmp_path / "model.parquet", row_group_size=25)
    assert log_loss(tmp_path, IDS[kind]) == pytest.approx(LOG_LOSS, abs=1e-9)


def test_a_folder_of_parts_is_one_table(tmp_path):
    table = pa.table({"id": IDS["text"], "probability": VECTORS["spark"]})
    parts = tmp_path / "model.parquet"
    parts.mkdir()
    (parts / "_SUCCESS").touch()
    for part, (first, rows) in enumerate([(0, 20), (20, 0), (20, 40)]):
        pq.write_table(table.slice(first, rows), parts / f"part-{part}.parquet")
    assert log_loss(tmp_path, IDS["text"]) == pytest.approx(LOG_LOSS, abs=1e-9)


def test_the_limit_on_cells_is_cited_under_a_cap(tmp_path):
    def varint(rows):
        """Four bytes of Thrift's compact protocol."""
        return bytes((2 * rows >> 7 * at) & 127 | (128 if at < 3 else 0) for at in range(4))

    path = tmp_path / "model.parquet"
    rows = 2**20 + 7
    pq.write_table(pa.table({f"p{at}": pa.nulls(rows, pa.float32()) for at in range(32)}), path)
    path.write_bytes(path.read_bytes().replace(varint(rows), varint(2**26 + 1)))
    script = 'ulimit -d 500000; exec "$MLR_COMMAND" fit "$0" --labels p0 --threads 2'
    done = subprocess.run(["sh", "-c", script, path], capture_output=True, text=True)
    assert done.returncode == 1 and "2147483648 cells" in done.stderr, done.stderr
