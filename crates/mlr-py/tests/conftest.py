import numpy as np
import pytest


@pytest.fixture
def problem():
    """P×N×Q probabilities of three noisy classifiers, and labels."""
    random = np.random.default_rng(0)
    labels = random.integers(3, size=600)
    scores = np.exp(1.5 * np.eye(3)[labels] + random.normal(size=(3, 600, 3)))
    return scores / scores.sum(2, keepdims=True), labels
