"""What speaks for or against a label, for a pixel and for each segment that holds it. Nothing here has a unit."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ...numerics.groups import (
    means,
    members,
)
from ...numerics.linalg import (
    group_centres,
    in_group_columns,
    log_odds,
    others_only,
    own,
    softmax,
    squared_lengths,
)
from .classifiers import KERNELS
from .ensemble import Ensemble, Votes
from .pixels import Pixels
from .segments import Segments

Predictors = dict[str, np.ndarray]  # name -> one value for each thing assessed

_MAX_FAR = 1.5
_PRIOR = 8  # pixels' worth of the usual covariance in a region's own


@dataclass(frozen=True)
class Agreement:
    """How well the labels agree with the imagery at all. Where few do, one that does not is no surprise."""

    overall: dict[str, float]
    by_class: Predictors
    confusion: np.ndarray  # (given, looks like) mean probabilities, from the imagery alone
    class_share: np.ndarray  # (classes,) of the references
    far: np.ndarray  # (classes,) the distance that few of a class's own pixels exceed
    tail: float  # how much further the rest reach, which is little where classes are tidy

    @classmethod
    def of(cls, ensemble: Ensemble) -> Agreement:
        votes, label, weight = ensemble.reference_votes, ensemble.references.label, ensemble.weight
        classes, terms = votes.student.shape[1], votes.terms

        def class_means(values: np.ndarray, rows: np.ndarray | slice = slice(None), prior: float = 3) -> np.ndarray:
            """Drawn towards the mean of all classes."""
            sums, count = (np.bincount(label[rows], each[rows], classes) for each in (weight * values, weight))
            return (sums + prior * sums.sum() / count.sum()) / (count + prior)

        overall, by_class = {}, {}
        for name, table in zip(KERNELS, votes.kernel):
            overall[f"{name} agreement"] = np.average(own(table, label), weights=weight)
        by_class["class agreement without the region"] = class_means(own(votes.kernel_without_region[1], label))
        by_class["class distance"] = class_means(own(votes.distance, label))
        for name, stack in (
            ("paired", ensemble.paired_stack),
            ("stack", ensemble.stack),
            ("imagery", ensemble.imagery_stack),
        ):
            probability = softmax(stack.scores(terms))
            sureness, differs = probability.max(axis=1), probability.argmax(axis=1) != label
            doubt, surest = stack.doubt(probability, label), sureness >= np.quantile(sureness, 0.6)
            overall[f"{name} sureness"] = log_odds(np.average(sureness, weights=weight))
            overall[f"{name} error rate"] = log_odds(np.average(doubt, weights=weight))
            overall[f"{name} sure disagreement"] = log_odds(np.average(differs[surest], weights=weight[surest]))
            by_class[f"class {name} error rate"] = log_odds(class_means(doubt))
        by_class["class agreement"] = log_odds(class_means(own(probability, label)))
        overall["classes"], overall["sample size"] = np.log(min(classes, 20)), np.log(weight.sum() + 1)
        confusion, distance = group_centres(label, probability, weight, classes), own(votes.distance, label)
        trusted = ensemble.trust > 0.5 * means(label, ensemble.trust)[label]
        far = _far(distance[trusted], label[trusted])
        tail = float(np.quantile((distance - far[label])[trusted], 0.98))
        return cls(overall, by_class, confusion, np.bincount(label, weight) / weight.sum(), far, tail)


def _far(distance: np.ndarray, label: np.ndarray) -> np.ndarray:
    """Held near the median, so that one clouded polygon does not make itself usual for its class."""
    median, high = np.array([np.quantile(distance[rows], [0.5, 0.9]) for rows in members(label)]).T
    return np.minimum(high, median + _MAX_FAR)


def of_votes(
    ensemble: Ensemble, agreement: Agreement, pixels: Pixels, votes: Votes, scores: list[np.ndarray]
) -> Predictors:
    """`scores` are those of the stack and of the imagery's stack."""
    label, found = pixels.label, {}
    for suffix, tables in (("", votes.kernel), (" without the region", votes.kernel_without_region)):
        for name, table in zip(KERNELS, tables):
            found[f"{name} vote{suffix}"] = np.arcsinh(8 * own(table, label))
            found[f"{name} rival{suffix}"] = np.arcsinh(8 * _best_other(table, label))
    found["student vote"] = log_odds(own(votes.student, label), 0.003)
    found["distance to own class"] = own(votes.distance, label)
    found["distance to other class"] = -_best_other(-votes.distance, label)
    for name, stack, table in zip(("stack", "imagery"), (ensemble.stack, ensemble.imagery_stack), scores):
        probability = softmax(table)
        found[f"{name} vote"] = log_odds(own(probability, label), 0.001)
        found[f"{name} rival"] = log_odds(_best_other(probability, label))
        found[f"{name} doubt"] = log_odds(stack.doubt(probability, label), 0.002)
    paired = ensemble.paired_stack
    found["paired doubt"] = log_odds(paired.doubt(softmax(paired.scores(votes.terms)), label), 0.002)
    rival = others_only(scores[0], label).argmax(axis=1)
    found["class looks like rival"] = log_odds(agreement.confusion[label, rival])
    found["rival looks like class"] = log_odds(agreement.confusion[rival, label])
    found["confirmed"] = pixels.confirmed
    found.update({name: values[label] for name, values in agreement.by_class.items()})
    return found | {name: np.full(len(label), value, np.float32) for name, value in agreement.overall.items()}


def of_contacts(
    distance: np.ndarray,
    label_across: np.ndarray,
    step_across: np.ndarray,
    label: np.ndarray,
    votes: Votes,
    scores: list[np.ndarray],
) -> Predictors:
    """`label_across` is -1 where no contact is near. `step_across` is the change in texture from here to there."""
    near = label_across >= 0
    found = {"nearness of a contact": 1 / np.sqrt(np.maximum(distance, 1)), "at a contact": distance < 1.5}
    for name, table in (("stack", scores[0]), ("imagery", scores[1]), ("spectrum", 6 * votes.kernel[0])):
        found[f"{name} vote across"] = near * softmax(table)[np.arange(len(label)), label_across]
    found["margin across"] = near * np.arcsinh(own(scores[1], label_across) - own(scores[1], label))
    found["likeness across"] = near / (0.5 + squared_lengths(step_across) / step_across.shape[1])
    return found


def of_surroundings(found: Predictors, smooth: sparse.csr_matrix) -> Predictors:
    """Some of the pixels' predictors, averaged over about 1, 2 and 4 pixels around them within their region."""
    names = ("imagery vote", "spectrum vote", "linear vote", "stack doubt")
    table, smoothed = np.column_stack([found[name] for name in names]).astype(np.float32), {}
    for reach, rounds in ((1, 2), (2, 8), (4, 24)):
        for _ in range(rounds):
            table = smooth @ table
        smoothed.update({f"{name} within {reach}": column for name, column in zip(names, table.T)})
    return smoothed


def of_segments(
    segments: Segments, texture: np.ndarray, links: np.ndarray, step_across: np.ndarray, at_contact: np.ndarray
) -> Predictors:
    """How each stands out in its region. `texture` is a pixel's offset from its region's mean, so it adds up to 0."""
    size, whole, parent, (count, columns) = segments.size, segments.whole, segments.parent, texture.shape
    region = segments.holds.indices[segments.holds.indptr[1:] - 1] - whole.min()
    total, part = size[whole], whole != np.arange(len(size))
    rest = np.maximum(total - size, 1)
    sums, squares = segments.sums(texture), segments.sums(squared_lengths(texture))
    between = squared_lengths(sums) / size
    sibling = (sums.take(parent, 0) - sums) / np.maximum(size[parent] - size, 1)[:, None]
    whitened = _by_region(texture, region, _whitening(texture, region, region[-1] + 1))
    explained = np.minimum(squared_lengths(segments.sums(whitened)) * total / (size * rest), 0.999)

    def log_mean(squared: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(squared, 0) / columns + 0.02)

    # An edge in the image is measured against the usual step from one pixel of the region to the next.
    steps, link_region = texture.take(links[0], 0) - texture.take(links[1], 0), region[links[0]]
    whitening = _whitening(steps, link_region, region[-1] + 1)
    whitening *= np.sqrt(np.bincount(link_region, minlength=len(whitening)) + _PRIOR)[:, None, None]
    edge = log_mean(squared_lengths(_by_region(steps, link_region, whitening)))
    contact_edge = np.zeros(count)
    contact_edge[at_contact] = log_mean(
        squared_lengths(_by_region(step_across[at_contact], region[at_contact], whitening))
    )
    by_pixel = [np.bincount(links.ravel(), weight, count) for weight in (None, np.tile(edge, 2))]
    sides, edges, contacts, contact_edges = segments.sums(np.array([*by_pixel, at_contact, contact_edge]).T).T
    inner_sides, inner_edges = 2 * segments.inner_sums(links, np.column_stack([np.ones(len(edge)), edge])).T
    outline, enclosed = np.maximum(4 * size - inner_sides, 1), sides - inner_sides
    usual_edge = (inner_edges / (inner_sides + 1))[whole]
    return {
        "whole": ~part,
        "contrast": part * log_mean(between / size * (total / rest) ** 2),
        "contrast in own spread": part
        * log_mean(explained / (1 - explained) * (total + _PRIOR) * total / (size * rest)),
        "scatter explained": part * log_odds(explained, 0.005),
        "contrast to sibling": part * log_mean(squared_lengths(sums / size[:, None] - sibling)),
        "share of parent": np.log(size / size[parent]),
        "spread": log_mean((squares - between + columns / 2) / (size - 0.5)),
        "spread of the rest": part
        * log_mean((squares[whole] - squares - between * total / rest + columns / 2) / (rest - 0.5)),
        "size": np.log(size),
        "share": np.log(size / total),
        "majority": part * np.maximum(size / total - 0.4, 0),
        "outline": part * np.log(outline / np.sqrt(size)),
        "enclosed": np.minimum(enclosed / outline, 1),
        "edge round it": (edges - inner_edges - enclosed * usual_edge) / (enclosed + 2),
        "edges inside it": (inner_edges - inner_sides * usual_edge) / (inner_sides + 4),
        "outline on a contact": np.minimum(contacts / outline, 1),
        "edge at the contact": (contact_edges - contacts * usual_edge) / (contacts + 2),
    }


def of_segment_votes(segments: Segments, label: np.ndarray, tables: dict[str, np.ndarray]) -> Predictors:
    """A segment whose pixels agree on one rival is likelier to be wrong than one whose pixels merely scatter."""
    found, label = {}, label[segments.pixel]
    for name, table in tables.items():
        mean = segments.sums(table) / segments.size[:, None]
        found[f"{name} margin"] = np.arcsinh(own(mean, label) - _best_other(mean, label))
    return found


def _best_other(table: np.ndarray, label: np.ndarray) -> np.ndarray:
    # Classes first, since numpy is slow to reduce along short rows.
    others = table.T.copy()
    others[label, np.arange(len(label))] = -np.inf
    return others.max(axis=0)


def _whitening(points: np.ndarray, region: np.ndarray, regions: int) -> np.ndarray:
    """(regions, columns, columns) matrices that turn each region's scatter about 0 into the identity."""
    columns = points.shape[1]
    scatter = in_group_columns(points.astype(np.float64), region, regions).T @ points
    return np.linalg.cholesky(np.linalg.inv(scatter.reshape(-1, columns, columns) + _PRIOR * np.eye(columns)))


def _by_region(points: np.ndarray, region: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """Each point times its region's matrix."""
    return in_group_columns(points, region, len(matrices)) @ matrices.reshape(-1, points.shape[1]).astype(np.float32)
