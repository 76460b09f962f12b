"""PWEM's accuracy beside the loop, on simulated scenes that took no part in choosing its settings."""

import warnings

import numpy as np

from support import session

from .rows import beside_peer, print_precision
from .simulated import MEDIUM
from .speed_peers import gaussian_mixture_loop

SEEDS = range(1000, 1030)


def main():
    found = np.array([beside_peer("pwem", MEDIUM, gaussian_mixture_loop, seed) for seed in SEEDS])
    precision = found[:, 3:]
    print_precision({"Unseen simulated scenes": precision})
    gap = precision[:, 0] - precision[:, 1]
    print(f"\nMean difference {gap.mean():+.4f}, with a standard error of {gap.std(ddof=1) / len(gap) ** 0.5:.4f}.")
    print(f"Median difference {np.median(gap):+.4f}. {found[:, 1].sum() / found[:, 0].sum():.1f} times as fast.")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    session.start()
    main()
    session.leave(0)
