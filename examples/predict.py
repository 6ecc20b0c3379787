"""Applies a model file with NumPy alone, as docs/model.md specifies. It does not check its input."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Json = dict[str, Any]


def predict(model: Json, values: Sequence[Array]) -> tuple[Array, Array]:
    """Returns N×Q probabilities and N class positions, from each classifier's N×Q or N×1 values."""
    f = [_input(model["input"], position, np.asarray(x, dtype=float)) for position, x in enumerate(values)]
    g = _rule(model["rule"], f)
    return g, _decide(model.get("decision"), g)


def _input(spec: Json, position: int, x: Array) -> Array:
    is_logits = spec["values"] == "logits"
    if x.shape[1] == 1:
        lone = spec["classifiers"][position]["lone_class"] if spec.get("classifiers") else spec["positive"]
        other = np.zeros_like(x) if is_logits else 1 - x
        x = np.hstack([x, other] if lone == 0 else [other, x])
    return _softmax(x) if is_logits else _normalise(x)


def _rule(rule: Json, f: list[Array]) -> Array:
    [(kind, spec)] = rule.items()
    match kind:
        case "constant":
            return np.tile(spec, (len(f[0]), 1))
        case "linear" | "two-step":
            h = np.zeros_like(f[0])
            for k, position, m, v in spec["coefficients"]:
                h[:, k] += v * f[position][:, m]
            h = _normalise(h) if kind == "two-step" else h
            return np.asarray((1 - spec["smoothing"]) * h + spec["smoothing"] / h.shape[1])
        case "log-linear":
            z = _pool(spec["transforms"], spec["exponents"], spec["bias"], f)
            if spec["matrix"]:
                z += _affine(spec["matrix"], _transform(spec["transforms"][0], np.hstack(f)))
            return _bounded(z)
        case "network":
            x = np.hstack(f)
            split = spec["hidden"] * (1 + x.shape[1])
            hidden = np.tanh(_affine(spec["weights"][:split], x))
            return _bounded(_affine(spec["weights"][split:], hidden))
        case "auto":
            chosen = [f[position] for position in spec["stack"]["classifiers"]]
            return _rule({"linear": spec["blend"]}, [*f, _stack(spec["stack"], chosen)])
        case "stacked":
            members = [_rule({"log-linear": member}, f) for member in spec["members"]]
            return _rule({"linear": spec["blend"]}, f + members)
        case "tempered":
            return _softmax(np.log(np.maximum(_rule(spec["inner"], f), 1e-300)) / spec["temperature"])
    raise ValueError(f"unknown rule: {kind}")


def _stack(stack: Json, f: list[Array]) -> Array:
    classes = f[0].shape[1]
    z = _pool(stack["transforms"], stack["pool"][:-classes], stack["pool"][-classes:], f)
    if stack["correction"]:
        parts = [_transform(stack["transforms"][0], p) for p in [_bounded(z), *f]]
        x = np.hstack([np.diff(part) if classes == 2 else part for part in parts])
        width = len(stack["correction"]) // classes - 1
        z += _affine(stack["correction"], x[:, :width])
    if mix := stack["mix"]:
        q = np.zeros_like(z)
        for weight, power, p in zip(mix["weights"], mix["powers"], f, strict=True):
            q += weight * _bounded(power * np.log(p + mix["floor"]))
        shares = mix["shares"]
        z = shares[0] * z + shares[1] * np.log(q + mix["floor"] / 10) + shares[2:]
    return _bounded(z)


def _decide(decision: Json | None, p: Array) -> Array:
    if decision is None:
        return np.asarray(p.argmax(axis=1))
    if calibration := decision["calibration"]:
        p = _softmax(calibration["power"] * np.log(p + calibration["floor"]) + calibration["bias"])
    ranks = decision["goal"]["ranks"]
    by_rank = np.argsort(ranks)
    match decision["choice"]:
        case "likeliest":
            return np.asarray(p.argmax(axis=1))
        case {"threshold": threshold}:
            return np.asarray(by_rank[(p[:, by_rank[1]] > threshold).astype(int)])
        case {"weighted": {"scales": scales, "offsets": offsets}}:
            return np.asarray((p * scales + offsets).argmax(axis=1))
        case {"nearest": {"intercept": intercept, "slope": slope}}:
            rank = np.floor(intercept + slope * (p @ ranks) + 0.5)
            return np.asarray(by_rank[rank.clip(0, len(ranks) - 1).astype(int)])
        case "cheapest":
            costs = np.reshape(decision["goal"]["aim"]["costs"], (len(ranks), -1))
            return np.asarray((p @ costs).argmin(axis=1))
    raise ValueError(f"unknown choice: {decision['choice']}")


def _pool(transforms: list[Any], exponents: list[float], bias: list[float], f: list[Array]) -> Array:
    z = np.zeros_like(f[0]) + (bias or 0)
    for index, exponent in enumerate(exponents):
        z += exponent * _transform(transforms[index // len(f)], f[index % len(f)])
    return z


def _transform(transform: Any, p: Array) -> Array:
    return p if transform == "identity" else np.log(p + transform["log"])


def _affine(weights: list[float], x: Array) -> Array:
    matrix = np.reshape(weights, (-1, 1 + x.shape[1]))
    return np.asarray(matrix[:, 0] + x @ matrix[:, 1:].T)


def _normalise(x: Array) -> Array:
    total = x.sum(axis=1, keepdims=True)
    return np.asarray(np.divide(x, total, out=np.full_like(x, 1 / x.shape[1]), where=total != 0))


def _softmax(z: Array) -> Array:
    return _normalise(np.exp(z - z.max(axis=1, keepdims=True)))


def _bounded(z: Array) -> Array:
    return _softmax(np.maximum(z - z.max(axis=1, keepdims=True), -200))
