"""Errors planted in a scene's rarest class, as the PWEM paper found them for sulfur."""

import numpy as np

from training.planting import copy_of

from ..accuracy.referee import cases

WRONG_SHARE = 0.25


def rare_class(case):
    sizes = np.bincount(case.label)
    polygons = np.array([len(np.unique(case.feature[case.label == index])) for index in range(len(sizes))])
    return int(np.where(polygons >= 3, sizes, sizes.max() + 1).argmin())


def plant_in_rare_class(scene, seed):
    """In turn, a corner of one of its polygons over other ground, and a whole new polygon on other ground."""
    rng = np.random.RandomState(seed)
    case = copy_of(scene)
    target, confuse, unspent = rare_class(scene), cases._confuser(scene, rng), np.ones(len(scene.label), bool)
    sizes = np.bincount(scene.feature[scene.label == target])
    hosts = rng.permutation(np.flatnonzero(sizes >= 12)).tolist()
    for turn in range(len(case.label)):
        own = case.label == target
        short = round((WRONG_SHARE * own.sum() - case.wrong[own].sum()) / (1 - WRONG_SHARE))
        if short < 1:
            break
        donors = (case.label == confuse(target, np.unique(scene.label))) & unspent
        if turn % 2 == 0 and hosts:
            cases._paste(case, hosts.pop(), donors, unspent, 0.4, rng)
        elif donors.any():
            source = donors & (case.feature == rng.choice(case.feature[donors]))
            size = min(short, rng.choice(sizes[sizes > 0]), source.sum())
            patch = cases._corner(case, source, size, rng)
            case.label[patch], case.wrong[patch], case.feature[patch] = target, True, case.feature.max() + 1
    case.keep(unspent)
    return case
