"""A batch that goes round the classes, so that no class crowds out the others."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from .groups import largest


def round_robin(
    worth: np.ndarray,
    label: np.ndarray,
    unseen: np.ndarray,
    batch: int,
    likeness: Callable[[int], np.ndarray] | None = None,
) -> list[int]:
    """Each class's best unseen row in turn. The class with the best row of all goes first.

    With `likeness` (class -> P(class | x) for every row), a class that has run out takes the rows most like it:
    step 5(b) of the paper.
    """
    own = [largest(worth, np.flatnonzero(unseen & (label == index)), batch) for index in range(label.max() + 1)]

    def candidates(index: int) -> Iterator[int]:
        yield from own[index].tolist()
        if likeness:
            yield from largest(likeness(index), np.flatnonzero(unseen), batch).tolist()

    order = sorted(range(len(own)), key=lambda index: -worth[own[index][0]] if len(own[index]) else np.inf)
    return list(islice(_in_turn([candidates(index) for index in order]), batch))


def _in_turn(queues: list[Iterator[int]]) -> Iterator[int]:
    taken: set[int] = set()
    while queues:
        for queue in list(queues):
            row = next((row for row in queue if row not in taken), None)
            if row is None:
                queues.remove(queue)
            else:
                taken.add(row)
                yield row
