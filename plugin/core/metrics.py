"""The re-query paper's measures U(x). The largest is asked first. Tables are (classes, pixels)."""

from __future__ import annotations

import numpy as np


def negative_margin(decisions: np.ndarray, theta: np.ndarray, label: np.ndarray) -> np.ndarray:
    """MNM: how far each pixel lies on the wrong side of its given class's hyperplane."""
    length = np.maximum(np.linalg.norm(theta, axis=1), 1e-12)
    return -decisions[label, np.arange(len(label))] / length[label]


def minimum_margin(decisions: np.ndarray, theta: np.ndarray, label: np.ndarray) -> np.ndarray:
    """MM: how near each pixel lies to that hyperplane."""
    return -np.abs(negative_margin(decisions, theta, label))


def entropy(shares: np.ndarray) -> np.ndarray:
    """USE, of class probabilities. In nats."""
    return -(shares * np.log(np.maximum(shares, 1e-30))).sum(axis=0)


def top_two_gap(probabilities: np.ndarray) -> np.ndarray:
    """USMS: minus the lead of the likeliest class over the next."""
    second, first = np.partition(probabilities, -2, axis=0)[-2:]
    return second - first


def vote_entropy(votes: np.ndarray, classes: int) -> np.ndarray:
    """QBC and KNN, from a (voters, pixels) table of class numbers."""
    tally = np.zeros((classes, votes.shape[1]))
    for vote in votes:
        tally[vote, np.arange(len(vote))] += 1
    return entropy(np.sort(tally, axis=0) / len(votes))  # sorted, so that equal splits tie exactly
