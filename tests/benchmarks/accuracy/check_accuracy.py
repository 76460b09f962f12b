"""The check's accuracy. Each of the referee's scenes is scored by judges that were fitted without it."""

from __future__ import annotations

import argparse
import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from second_opinion.plugin.core.detectors.check import CheckScores, check
from second_opinion.plugin.core.detectors.check.error_model import ErrorModel
from second_opinion.plugin.core.scores import DOUBTFUL
from training import fit_check

from ..tables import print_table
from . import check_scenes
from .referee import cases, measures, peers


@dataclass(frozen=True)
class Run:
    scene: str
    kind: str
    seed: int
    case: cases.Case
    scores: CheckScores

    @property
    def measures(self) -> dict[str, float]:
        rows = np.arange(len(self.case.wrong))
        queue = (np.isin(rows, suspect.pixels) for suspect in self.scores.suspects)
        return {
            "ap": measures.average_precision(self.case, self.scores.confidence),
            "found": measures.found(self.case, queue),
        }

    @property
    def doubt(self) -> np.ndarray:
        return 1 - np.nan_to_num(self.scores.confidence, nan=1)


class PeerScores:
    """cleanlab's scores are seeded, so they are kept in a file and worked out only where it lacks them."""

    def __init__(self, path: Path) -> None:
        self._path, self._known = path, json.loads(path.read_text()) if path.exists() else {}

    def of(self, run: Run) -> dict[str, dict[str, float]]:
        key = f"{run.scene} {run.kind} {run.seed} ({run.case.wrong.sum()} of {len(run.case.wrong)} wrong)"
        if key not in self._known:
            self._known[key] = peers.judge(run.case)
            self._path.write_text(json.dumps(self._known))
        return self._known[key]


def runs_of(scenes: dict[str, cases.Case], kinds, seeds, error_model: dict[str, ErrorModel]) -> list[Run]:
    """A scene that has no judges of its own is scored by those that ship."""
    runs = []
    for name, scene in scenes.items():
        for kind in kinds:
            for seed in seeds:
                case = fit_check.plant(scene, name, kind, seed)
                if case.mistakes or kind == "none":
                    runs.append(
                        Run(
                            name, kind, seed, case, check(fit_check.samples_of(case), error_model=error_model.get(name))
                        )
                    )
    return runs


def grouped(runs: list[Run], by: str) -> dict[str, list[Run]]:
    return {
        key: [run for run in runs if getattr(run, by) == key] for key in dict.fromkeys(getattr(r, by) for r in runs)
    }


def scene_mean(runs: list[Run], value) -> float:
    return float(np.mean([np.mean([value(run) for run in own]) for own in grouped(runs, "scene").values()]))


def against_peers(runs: list[Run], saved: PeerScores | None) -> list[float]:
    """For each measure: ours, cleanlab's default, and its best set-up on these runs."""
    cells = []
    for name in ("ap", "found"):
        cells.append(scene_mean(runs, lambda run, name=name: run.measures[name]))
        set_ups = saved.of(runs[0]) if saved else ()
        means = {who: scene_mean(runs, lambda run, who=who, name=name: saved.of(run)[who][name]) for who in set_ups}
        cells += [means[peers.DEFAULT], max(means.values())] if saved else ["–", "–"]
    return cells


def compare(title: str, groups: dict[str, list[Run]], saved: PeerScores | None) -> None:
    headers = ["", "ap", "default", "best", "found", "default", "best"]
    print_table(title, headers, ([name, *against_peers(runs, saved)] for name, runs in groups.items()))


def calibration(runs: list[Run]) -> None:
    """Each case counts alike, whatever its size."""
    doubt, wrong = np.concatenate([run.doubt for run in runs]), np.concatenate([run.case.wrong for run in runs])
    weight = np.concatenate([np.full(len(run.doubt), 1 / len(run.doubt) / len(runs)) for run in runs])
    tenth = np.minimum(10 * (1 - doubt), 9).astype(int)
    share = np.bincount(tenth, weight)
    said, right = (np.bincount(tenth, weight * values) / share for values in (1 - doubt, ~wrong))
    rows = ([f"{i / 10:.1f} to {(i + 1) / 10:.1f}", share[i], said[i], right[i]] for i in range(10))
    print_table("Reliability", ["Confidence", "Share of pixels", "Mean confidence", "Share right"], rows)
    rate = weight @ wrong
    print(f"\nExpected calibration error {share @ np.abs(said - right):.3f}.", end=" ")
    print(f"Brier skill {1 - weight @ (doubt - wrong) ** 2 / (rate * (1 - rate)):.3f}.", end=" ")
    print(f"Error rate {rate:.3f}, estimated as {weight @ doubt:.3f}.")


def good_labels(untouched: list[Run]) -> None:
    rows = (
        [run.scene, np.mean(run.doubt > DOUBTFUL), run.doubt.mean(), str(len(run.scores.suspects))] for run in untouched
    )
    print_table(
        "With nothing planted", ["Scene", "Share of pixels under 0.5", "Estimated error rate", "Suspects"], rows
    )


def suggestions(runs: list[Run], scenes: dict[str, cases.Case]) -> None:
    """Planting only moves spectra, so a pixel's spectrum tells its published class."""
    published = {name: dict(zip(map(bytes, s.spectra.copy()), s.label.tolist())) for name, s in scenes.items()}

    def outcomes(run: Run) -> Counter:
        truth = np.array([published[run.scene][bytes(spectrum)] for spectrum in run.case.spectra.copy()])
        samples = fit_check.samples_of(run.case)
        counts = Counter()
        for suspect in run.scores.suspects:
            if run.case.wrong[suspect.pixels].mean() >= 2 / 3:
                named = truth[(samples.label == suspect.suggested) & ~run.case.wrong]
                true = len(named) and np.bincount(named).argmax() == np.bincount(truth[suspect.pixels]).argmax()
                counts["none" if suspect.suggested is None else "true" if true else "other"] += 1
        return counts

    rows = []
    for kind, own in grouped(runs, "kind").items():
        counts = sum(map(outcomes, own), Counter())
        total = sum(counts.values())
        rows.append([kind, str(total), *(counts[outcome] / total for outcome in ("true", "other", "none"))])
    print_table(
        "The class suggested for real mistakes", ["", "Suspects", "True class", "Another", "Like no class"], rows
    )


def stale_polygons(data: Path) -> None:
    case = check_scenes.stale_labels(data)
    scores = check(fit_check.samples_of(case))
    print(f"\nStale polygons: {case.mistakes} of {len(np.unique(case.feature))}.")
    for rank, suspect in enumerate(scores.suspects, 1):
        verdict = "stale" if case.wrong[suspect.pixels].all() else "right"
        print(f"  {rank}: {verdict}, {suspect.kind.value}, confidence {scores.confidence[suspect.pixels].mean():.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", nargs="+", default=[0, 1, 2], type=int, choices=range(fit_check.FIRST_SEED))
    parser.add_argument("--peer-scores", type=Path, help="a JSON file; the scores that it lacks need cleanlab")
    options = parser.parse_args()
    saved = options.peer_scores and PeerScores(options.peer_scores)
    scenes = fit_check.load_scenes(options.data)
    known = fit_check.examples(scenes)
    error_model = {name: fit_check.fit_without(known, [name]) for name in scenes}
    runs = runs_of(scenes, cases.KINDS, options.seeds, error_model)
    by_kind = grouped(runs, "kind")
    compare("By kind of error", by_kind, saved)
    compare("Mixed errors, by scene", grouped(by_kind["mixed"], "scene"), saved)
    calibration(runs)
    good_labels(runs_of(scenes, ["none"], [0], error_model))
    suggestions([run for run in runs if run.kind != "mixed"], scenes)
    stale_polygons(options.data)

    maps = {"simulated glacier": check_scenes.glacier_map(), "diamantina": scenes["diamantina"]}
    compare("Contacts two pixels off", grouped(runs_of(maps, ["contacts"], options.seeds, error_model), "scene"), saved)
    shapes = runs_of(scenes, ["blobs", "soft", "strips"], options.seeds[:1], error_model)
    compare("Patches of other shapes", grouped(shapes, "kind"), saved)
    polygons, points = check_scenes.unseen(options.data)
    unseen = runs_of(polygons, ["mixed"], options.seeds, {}) + runs_of(points, ["points"], options.seeds, {})
    compare("Scenes that took no part in the design", grouped(unseen, "scene"), saved)


if __name__ == "__main__":
    main()
