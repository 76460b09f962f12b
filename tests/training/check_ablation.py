"""What each group of the check's evidence adds. The judges are fitted without it and scored on scenes left out."""

from __future__ import annotations

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.accuracy.referee import cases

from . import fit_check

GROUPS = {
    "point": [
        ("consensus", "consensus for a rival"),
        ("kernel vote", "linear vote"),
        ("distance to own class", "distance to any label"),
        ("class size",),
        ("point share",),
        ("linear agreement", "kernel agreement"),
    ],
    "whole": [
        ("linear vote",),
        ("kernel vote",),
        ("distance to own class", "distance to other class"),
        ("share of class",),
        ("linear agreement", "kernel agreement"),
    ],
    "part": [
        ("linear vote", "linear vote of the rest"),
        ("kernel vote",),
        ("distance to own class",),
        ("contrast",),
        ("contrast in own spread", "scatter explained"),
        ("contrast to neighbour", "size to neighbour"),
        ("spread", "spread of the rest"),
        ("size", "share", "majority"),
        ("outline", "enclosed"),
    ],
}
COLUMNS = (*cases.KINDS, "variants")


def held_out(known: fit_check.Examples, without: list[tuple[str, str]]) -> str:
    """Mean average precision by kind, and the log loss, with two scenes left out at a time."""
    names, precision, losses = list(known), defaultdict(lambda: defaultdict(list)), []
    for left_out in zip(names[: len(names) // 2], names[len(names) // 2 :]):
        error_model = fit_check.fit_without(known, left_out, without)
        for name in left_out:
            for kind, each in known[name]:
                doubt = each.doubt(error_model).clip(1e-6, 1 - 1e-6)
                losses.append(-each.weight @ np.log(np.where(each.wrong, doubt, 1 - doubt)))
                if each.wrong.any():
                    score = average_precision_score(each.wrong, doubt, sample_weight=each.weight)
                    precision[kind if kind in COLUMNS else "variants"][name].append(score)
    cells = [np.mean([np.mean(scores) for scores in precision[kind].values()]) for kind in COLUMNS]
    return " | ".join(f"{cell:.3f}" for cell in cells) + f" | {np.mean(losses):.4f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    known = fit_check.examples(fit_check.load_scenes(parser.parse_args().data))
    print(f"| Judge | Without | {' | '.join(COLUMNS)} | log loss |\n|{'---|' * (len(COLUMNS) + 3)}")
    print(f"| | nothing | {held_out(known, [])} |", flush=True)
    for network, groups in GROUPS.items():
        for group in groups:
            print(
                f"| {network} | {', '.join(group)} | {held_out(known, [(network, name) for name in group])} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
