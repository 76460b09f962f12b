"""Fits the check's judges on errors planted in the referee's scenes, and writes judges.json."""

from __future__ import annotations

import argparse
import json
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
from osgeo import gdal

from benchmarks.accuracy.referee import cases
from second_opinion.plugin.core.detectors.check.error_model import FILE, ErrorModel
from second_opinion.plugin.core.samples import Samples

from . import planting, training

FIRST_SEED = 10  # lower seeds are for measuring only
# Cases of each kind for each scene: as published, and as variants of it.
PUBLISHED = {"points": 4, "polygon": 10, "intrusion": 5, "foreign": 5, "mixed": 8, "none": 1}
VARIANTS = dict.fromkeys((*PUBLISHED, *planting.KINDS), 6) | {"polygon": 10, "swaps": 10, "contacts": 2}
VARIANTS |= {"most": 4, "strips": 4, "lumped": 5}

Examples = dict[str, list[tuple[str, training.Example]]]  # scene -> kind and example


def samples_of(case: cases.Case) -> Samples:
    return Samples.of(case.spectra, case.label, feature=case.feature, row=case.row, col=case.col)


def load_scenes(data: Path) -> dict[str, cases.Case]:
    gdal.UseExceptions()
    gdal.PushErrorHandler("CPLQuietErrorHandler")
    return {name: cases.load(data, name) for name in cases.SCENES}


def plant(scene: cases.Case, name: str, kind: str, seed: int) -> cases.Case:
    """Errors of any kind, the referee's or `planting`'s."""
    if kind in planting.KINDS:
        return planting.plant(scene, kind, np.random.default_rng(zlib.crc32(f"{name} {kind} {seed}".encode())))
    return cases.plant(scene, name, kind, seed)


def training_cases(name: str, scene: cases.Case) -> Iterator[tuple[str, cases.Case]]:
    for kind, count in PUBLISHED.items():
        for seed in range(FIRST_SEED, FIRST_SEED + count):
            yield kind, plant(scene, name, kind, seed)
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    for kind, count in VARIANTS.items():
        for seed in range(100, 100 + count):
            variant = planting.variant(scene, rng)
            sizes = np.bincount(variant.label)
            if np.any((sizes >= 50) & (sizes < sizes.max())):  # the referee needs such a class, to make it foreign
                yield f"{kind} variant", plant(variant, name, kind, seed)


def examples(scenes: dict[str, cases.Case]) -> Examples:
    return {
        name: [
            (kind, training.example(samples_of(case), case.wrong, np.random.default_rng(index)))
            for index, (kind, case) in enumerate(training_cases(name, scene))
            if case.label.max() > 0
        ]
        for name, scene in scenes.items()
    }


def fit_without(
    known: Examples, scenes: Collection[str] = (), predictors: Collection[tuple[str, str]] = ()
) -> ErrorModel:
    return training.fit([each for name in known if name not in scenes for _, each in known[name]], predictors)


def write(error_model: ErrorModel) -> None:
    def line(name: str, values) -> str:
        plain = values if name == "names" else np.round(values.astype(float), 4).tolist()
        return f'    "{name}": {json.dumps(plain)}'.replace("], [", "],\n      [")

    blocks = (
        f'  "{role}": {{\n' + ",\n".join(line(*field) for field in vars(network).items()) + "\n  }"
        for role, network in vars(error_model).items()
    )
    FILE.write_text("{\n" + ",\n".join(blocks) + "\n}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    known = examples(load_scenes(parser.parse_args().data))
    write(fit_without(known))
    print(f"Fitted on {sum(map(len, known.values()))} cases.")


if __name__ == "__main__":
    main()
