"""All that is learnt from the user's labels. It can be kept, and asked about any pixel or any new label."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...imagery import NativeImagery
from ...neighbourhood import Neighbourhood
from ...numerics.groups import (
    look_up,
    run_starts,
)
from ...numerics.linalg import (
    group_centres,
    group_sums,
    log_odds,
    own,
    softmax,
)
from ...numerics.projection import principal_components
from ...numerics.threads import blocks
from ...progress import SILENT, Progress
from ...samples import Samples, place
from . import predictors
from .classifiers import Linear, RegionDistances
from .ensemble import Ensemble
from .pixels import Pixels, block_of, positions
from .predictors import Agreement, Predictors
from .regions import Contacts, Regions, touching
from .segments import Segments, smoother
from .subsample import drawn_rows, reference_rows
from .swaps import Swap

_COMPONENTS = 48
_LINEAR_PIXELS = 4000
# By how much the log distance to every class must exceed that of nine in ten of its members, for a pixel and for
# a large patch to be like no class. A few pixels may stray by chance.
FOREIGN_PIXEL, FOREIGN_PATCH = 0.8, 0.2


@dataclass(frozen=True)
class ClassProbabilities:
    probability: np.ndarray  # (pixels, classes)
    foreign: np.ndarray  # (pixels,) like no class


@dataclass(frozen=True)
class Evidence:
    """On some whole regions: either points, which have no segments, or polygons."""

    predictors: list[Predictors]  # of the pixels and, for polygons, of their segments
    segments: Segments | None
    links: np.ndarray  # (2, links) between pixels of one region
    scores: np.ndarray  # (pixels, classes) held-out log probabilities, but for a constant
    imagery_scores: np.ndarray  # the same, from the imagery alone
    distance: np.ndarray  # (pixels, classes) log squared Mahalanobis
    across: np.ndarray  # the row of the model's samples across the nearest contact; -1 for none
    contact_distance: np.ndarray  # in steps of the region's grid
    remoteness: np.ndarray  # the log squared distance of a polygon from every class, at the pixels that cause it


class Model:
    def __init__(
        self,
        samples: Samples,
        regions: Regions,
        step: np.ndarray,
        rng: np.random.Generator,
        progress: Progress = SILENT,
    ) -> None:
        """The samples are already thinned, and `step` is that of each region's grid."""
        self.samples, self.regions, self.step = samples, regions, step
        self.projection = principal_components(samples.spectra, _COMPONENTS)
        self.neighbourhood = (
            Neighbourhood.fit(samples, samples.imagery, progress.part(0, 0.1)) if samples.imagery else None
        )
        self._surroundings = self._surroundings_of(samples, progress.part(0.1, 0.5))
        self._site = regions.sites(samples, self.projection)
        self._site_size = np.bincount(self._site, regions.size, len(step))
        rows = reference_rows(samples, regions, rng)
        references = self.labelled(rows)
        columns = self.neighbourhood.blocks if self.neighbourhood else []
        self.ensemble = Ensemble(
            references, len(samples.classes), columns, samples.has_positions, progress.part(0.5, 1)
        )
        self.agreement = Agreement.of(self.ensemble)
        self.separation = self.ensemble.pair_thresholds(self.ensemble.stack)[1]
        self.swaps = Swap.all_in(self.ensemble)
        spectra, trust = samples.spectra[rows].astype(np.float64), self.ensemble.trust
        self.signatures = group_centres(references.label, spectra, trust, len(samples.classes))  # (classes, bands)
        variance = np.average((spectra - self.signatures[references.label]) ** 2, 0, trust)
        self.spread = np.where(variance > 0, np.sqrt(variance), np.inf).astype(np.float32)  # (bands,) within classes
        self.contacts = Contacts(samples, regions, step)
        self.class_area = np.bincount(regions.label, regions.size * step.astype(float) ** 2)
        self.class_regions = np.bincount(regions.label)
        self.point_share = np.count_nonzero(regions.size == 1) / len(samples)
        areas = regions.size[regions.size > 1]
        self.usual_log_size = areas @ np.log(areas) / max(areas.sum(), 1)
        self.contact_share = self.contacts.touching / max(areas.sum(), 1)
        rows = drawn_rows(samples, regions, _LINEAR_PIXELS, rng)
        self.linear = Linear(self.projection(samples.spectra[rows]), samples.label[rows], len(samples.classes))
        sums = np.zeros((len(regions.size), len(self.ensemble.region_covariance)), np.float32)
        for block in blocks(len(samples), 2**18):
            sums += group_sums(regions.of_pixel[block], self.projection(samples.spectra[block]), len(sums))
        means, classes = sums / regions.size[:, None], len(samples.classes)
        self.distances = RegionDistances(means, regions.label, regions.size, classes, self.ensemble.region_covariance)

    def labelled(self, rows: np.ndarray) -> Pixels:
        """Rows of the samples that it was fitted on."""
        region = self.regions.of_pixel[rows]
        site = self._site[region]
        sizes = self.step[region], self._site_size[site]
        return self._pixels(self.samples.only(rows), self._surroundings[rows], (region, site), *sizes)

    def unseen(self, samples: Samples, region: int, step: int) -> Pixels:
        """The pixels of one new label. The references in `region` are held out."""
        site = self._site[region] if 0 <= region < len(self._site) else region
        size = max(len(samples), self._site_size[site] if 0 <= site < len(self._site) else 0)
        regions, sites, steps, sizes = (np.full(len(samples), each) for each in (region, site, step, size))
        return self._pixels(samples, self._surroundings_of(samples), (regions, sites), steps, sizes)

    def _pixels(
        self,
        samples: Samples,
        surroundings: np.ndarray,
        region_and_site: tuple[np.ndarray, np.ndarray],
        step: np.ndarray,
        size: np.ndarray,
    ) -> Pixels:
        where, spectrum = positions(samples.scene, samples.row, samples.col), self.projection(samples.spectra)
        block = block_of(samples.row, samples.col, step, size)
        return Pixels(spectrum, surroundings, where, samples.label, *region_and_site, block, step, samples.confirmed)

    def _surroundings_of(self, samples: Samples, progress: Progress = SILENT) -> np.ndarray:
        if not (self.neighbourhood and self.samples.imagery):
            return np.empty((len(samples), 0), np.float32)
        imagery = samples.imagery or self.samples.imagery
        return self.neighbourhood.at(imagery, samples.scene, samples.row, samples.col, progress)

    def region_under(self, samples: Samples) -> int:
        """The region that one label mostly coincides with, as before an edit of it. Otherwise an unused number."""
        mine = self.samples
        near = np.flatnonzero((mine.row >= samples.row.min()) & (mine.row <= samples.row.max()))
        places = np.sort(place(samples.row, samples.col, samples.scene))
        shared = near[look_up(places, place(mine.row[near], mine.col[near], mine.scene[near]))[1]]
        cells = np.bincount(self.regions.of_pixel[shared], minlength=len(self.step))
        share = cells / np.minimum(self.regions.size, len(samples) / self.step**2.0)
        return int(np.argmax(cells * (share >= 0.5))) if share.max() >= 0.5 else len(share)

    def probabilities(
        self, spectra: np.ndarray, scene: np.ndarray, row: np.ndarray, col: np.ndarray
    ) -> ClassProbabilities:
        """Of any pixels, labelled or not, by the imagery alone. Rows and columns are those of the raster."""
        if isinstance(self.samples.imagery, NativeImagery):
            row, col = self.samples.imagery.grids.native(scene, row, col)
        return self.native_probabilities(spectra, scene, row, col)

    def native_probabilities(
        self, spectra: np.ndarray, scene: np.ndarray, row: np.ndarray, col: np.ndarray
    ) -> ClassProbabilities:
        """The same, in the rows and columns of the samples that it was fitted on."""
        none = np.zeros(len(row), bool)
        samples = Samples(spectra, 0 * row, self.samples.classes, 0 * row, row, col, scene, none, none)
        # A labelled pixel must not support its own label.
        region = self.region_under(samples) if len(row) == 1 else -1
        pixels = self.unseen(samples, region, self.step[region] if 0 <= region < len(self.step) else 1)
        votes, stack = self.ensemble.votes(pixels), self.ensemble.imagery_stack
        foreign = (votes.distance - self.agreement.far).min(axis=1) > FOREIGN_PIXEL
        return ClassProbabilities(stack.label_probabilities(stack.scores(votes.terms)), foreign)

    def evidence(self, pixels: Pixels) -> Evidence:
        """The pixels are whole regions, one after another: all points, or all polygons."""
        ensemble, label, count = self.ensemble, pixels.label, len(pixels)
        votes = ensemble.votes(pixels)
        terms = votes.terms
        scores = [stack.scores(terms) for stack in (ensemble.stack, ensemble.imagery_stack)]
        region = np.cumsum(run_starts(pixels.region)) - 1
        size = np.bincount(region).astype(np.float32)
        grid = (pixels.position[:, :2] // pixels.step[:, None]).T
        links = touching(region, *grid)
        on_rim = np.bincount(links.ravel(), minlength=count) < 4
        distance, across = self.contacts.nearest(pixels, on_rim)
        label_across = np.where(across < 0, -1, self.samples.label[across])
        step_across = (self.projection(self.samples.spectra[across]) - pixels.spectrum) @ ensemble.texture_axes
        found = predictors.of_votes(ensemble, self.agreement, pixels, votes, scores)
        found |= predictors.of_contacts(distance, label_across, step_across, label, votes, scores)
        linear = self.linear.scores(pixels.spectrum)
        found |= {
            "linear vote": log_odds(own(softmax(linear), label), 0.005),
            "class size": np.log(self.class_area / self.class_area.mean())[label],
            "class regions": np.log(np.minimum(self.class_regions, 30))[label],
            "share of class": np.minimum(size[region] * pixels.step**2 / self.class_area[label], 1),
            "point share": np.full(count, self.point_share),
        }
        if len(size) == count:
            return Evidence(
                [found], None, links, scores[0], scores[1], votes.distance, across, distance, np.zeros(count)
            )
        centres = group_sums(region, pixels.spectrum, len(size)) / size[:, None]
        texture = (pixels.spectrum - centres.take(region, 0)) @ ensemble.texture_axes
        first = run_starts(region)
        fitted = self._was_fitted(pixels.region[first], label[first], size * pixels.step[first] ** 2.0)
        to_own, to_other = self.distances.distances(centres, label[first], size, fitted)
        found |= {
            "region's distance to own class": np.log(to_own + 0.05)[region],
            "region's distance to other class": np.log(to_other + 0.05)[region],
            "on the outline": on_rim,
            "in blocks": pixels.block > 0,
            "contact share": np.full(count, np.sqrt(self.contact_share)),
            "region size": np.log(size)[region],
            "region size to usual": np.log(size)[region] - self.usual_log_size,
        }
        found |= predictors.of_surroundings(found, smoother(links, count))
        segments = Segments.of(texture, links, region)
        tables = {"stack": scores[0], "imagery": scores[1], "spectrum": 6 * votes.kernel[0], "linear": linear}
        of_segments = predictors.of_segments(segments, texture, links, step_across, distance < 1.5)
        of_segments |= predictors.of_segment_votes(segments, label, tables)
        of_segments["holds confirmed"] = segments.sums(pixels.confirmed) > 0
        remoteness = np.log(np.maximum(np.minimum(to_own, to_other), 1))[region]
        far = np.flatnonzero(remoteness > 1)
        remoteness[far] *= self.distances.pulls_away(pixels.spectrum[far], centres[region[far]], label[far])
        return Evidence(
            [found, of_segments], segments, links, scores[0], scores[1], votes.distance, across, distance, remoteness
        )

    def _was_fitted(self, region: np.ndarray, label: np.ndarray, area: np.ndarray) -> np.ndarray:
        """Whether each region is still much as it was in the fit."""
        known = np.minimum(region, len(self.step) - 1)
        growth = area / (self.regions.size[known] * self.step[known] ** 2.0)
        return (known == region) & (self.regions.label[known] == label) & (np.abs(np.log(growth)) < 0.7)
