"""The strongest rival solver that we know: Newton's method on a working set, in NumPy and Clarabel."""

from typing import Any

import clarabel
import numpy as np
from common import Array, side_by_side
from scipy import sparse

GAP = 1e-9
MAX_ROUNDS = 100
# The entries that may come into a column in one round.
NEW_ENTRIES = 3
# An interior-point method leaves zeros about this large.
RESIDUE = 1e-11
# A step may take this share of any output, which keeps it away from the logarithm's pole.
LARGEST_FALL = 0.5


class Quadratic:
    """A point is a Q×PQ matrix."""

    def __init__(self, features: Array, labels: Array, classes: int) -> None:
        self.gram = features.T @ features / len(labels)
        self.linear = np.array([features[labels == k].sum(0) for k in range(classes)]) / len(labels)

    def gradient(self, v: Array) -> Array:
        return np.asarray(v @ self.gram - self.linear)

    def curvature(self, k: int, columns: Array) -> Array:
        return np.asarray(self.gram[columns][:, columns])

    def step_length(self, step: Array) -> float:
        return 1.0


class CrossEntropy:
    """The curvature and the step are at the point whose gradient was last taken."""

    def __init__(self, features: Array, labels: Array, classes: int) -> None:
        self.by_class = [features[labels == k] for k in range(classes)]
        self.count = len(labels)

    def gradient(self, v: Array) -> Array:
        self.inverses = [1 / (rows @ own) for rows, own in zip(self.by_class, v, strict=True)]
        sums = [inverse @ rows for inverse, rows in zip(self.inverses, self.by_class, strict=True)]
        return np.asarray(np.array(sums) / -self.count)

    def curvature(self, k: int, columns: Array) -> Array:
        scaled = self.by_class[k][:, columns] * self.inverses[k][:, None]
        return np.asarray(scaled.T @ scaled / self.count)

    def step_length(self, step: Array) -> float:
        parts = zip(self.by_class, step, self.inverses, strict=True)
        changes = np.concatenate([rows @ own * inverse for rows, own, inverse in parts])
        length = LARGEST_FALL / max(-changes.min(), LARGEST_FALL)
        while np.log1p(length * changes).sum() < -1e-12 and length > 1e-12:
            length /= 2
        return float(length)


def choose_entries(v: Array, gradient: Array, gains: Array) -> Array:
    """The support, and each column's cheapest entries in the classifiers that are used or would gain."""
    classes, width = v.shape
    columns = np.arange(width)
    masses = v.sum(0)
    levels = np.divide((v * gradient).sum(0), masses, out=np.full(width, -np.inf), where=masses > 0)
    is_gaining = np.repeat(gains > 0, classes)
    chosen = v > 0
    cheapest = np.argsort(gradient, 0)[: 1 + NEW_ENTRIES]
    chosen[cheapest, columns] |= gradient[cheapest, columns] < levels
    chosen[cheapest[0], columns] |= is_gaining
    chosen[columns % classes, columns] |= is_gaining
    return chosen


def constraints(columns: Array, scales: Array, classes: int) -> Any:
    """Ct2 and then the bounds, on the scaled entries followed by the classifiers' weights."""
    used, rank = np.unique(columns // classes, return_inverse=True)
    entries, sums = np.arange(len(columns)), np.arange(len(used) * classes)
    weights = len(columns) + np.arange(len(used))
    rows = [rank * classes + columns % classes, sums, np.full(len(used), len(sums)), len(sums) + 1 + entries]
    places = [entries, weights[sums // classes], weights, entries]
    values = [scales, -np.ones(len(sums)), np.ones(len(used)), -np.ones(len(entries))]
    return sparse.csc_matrix((np.concatenate(values), (np.concatenate(rows), np.concatenate(places))))


def newton_target(cost: Quadratic | CrossEntropy, v: Array, gradient: Array, chosen: Array) -> Array:
    classes = len(v)
    hessian = sparse.block_diag(
        [cost.curvature(k, np.flatnonzero(own)) for k, own in enumerate(chosen)], "coo"
    )
    scales = np.maximum(hessian.diagonal(), 1) ** -0.5
    matrix = constraints(chosen.nonzero()[1], scales, classes)
    equations, size = matrix.shape[0] - len(scales), matrix.shape[1]
    linear = np.zeros(size)
    linear[: len(scales)] = scales * (gradient[chosen] - hessian @ v[chosen])
    is_upper = hessian.row <= hessian.col
    rows, columns = hessian.row[is_upper], hessian.col[is_upper]
    upper = sparse.csc_matrix(
        (hessian.data[is_upper] * scales[rows] * scales[columns], (rows, columns)), (size, size)
    )
    right = np.zeros(matrix.shape[0])
    right[equations - 1] = 1

    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.max_threads = 1
    settings.tol_gap_abs = settings.tol_gap_rel = 1e-14
    settings.tol_feas = 1e-13
    cones = [clarabel.ZeroConeT(equations), clarabel.NonnegativeConeT(len(scales))]
    solution = clarabel.DefaultSolver(upper, linear, matrix, right, cones, settings).solve()
    target = np.zeros_like(v)
    target[chosen] = scales * np.array(solution.x[: len(scales)])
    return feasible(np.where(target > RESIDUE, target, 0))


def feasible(v: Array) -> Array:
    """Rescales each column to its classifier's least sum, and those to a total of one."""
    sums = v.sum(0).reshape(-1, len(v))
    weights = sums.min(1, keepdims=True)
    return np.asarray(
        v * np.divide(weights / weights.sum(), sums, out=np.zeros_like(sums), where=sums > 0).ravel()
    )


def fit(probabilities: Array, labels: Array, loss: str) -> tuple[Array, float]:
    """The coefficients, and their gap."""
    classifiers, _, classes = probabilities.shape
    kind = Quadratic if loss == "quadratic" else CrossEntropy
    cost = kind(side_by_side(probabilities), labels, classes)
    v: Array = np.tile(np.eye(classes), classifiers) / classifiers
    # If the pool nearly misses some row, one classifier carries a constant.
    if probabilities[:, np.arange(len(labels)), labels].mean(0).min() < 1e-4:
        v[:, :classes] = 1 / (classifiers * classes)
    for _ in range(MAX_ROUNDS):
        gradient = cost.gradient(v)
        gains = np.vdot(gradient, v) - gradient.min(0).reshape(classifiers, classes).sum(1)
        if gains.max() <= GAP:
            break
        target = newton_target(cost, v, gradient, choose_entries(v, gradient, gains))
        length = cost.step_length(target - v)
        v = (1 - length) * v + length * target
    return v, float(gains.max())
