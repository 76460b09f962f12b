"""What has changed in a review, announced to whoever shows it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Flag, auto
from functools import wraps
from typing import Any, TypeVar, cast

Method = TypeVar("Method", bound=Callable[..., Any])


class Change(Flag):
    NOTHING = 0
    CURSOR = auto()  # what is on show
    QUEUE = auto()  # its items, scores or order
    DECISIONS = auto()
    LABELS = auto()  # the layer has been read again
    EVERYTHING = CURSOR | QUEUE | DECISIONS | LABELS


class Announcer:
    def __init__(self) -> None:
        self.listeners: list[Callable[[Change], None]] = []
        self._change, self._depth = Change.NOTHING, 0

    @contextmanager
    def announcing(self, change: Change) -> Iterator[None]:
        """Nested changes are announced once, at the end, so that no listener sees half of one."""
        self._depth += 1
        try:
            yield
            self._change |= change
        finally:
            self._depth -= 1
            if not self._depth and self._change:
                change, self._change = self._change, Change.NOTHING
                for listener in self.listeners:
                    listener(change)


def announces(change: Change) -> Callable[[Method], Method]:
    """For a method of an object that has an `announcer`."""

    def decorate(method: Method) -> Method:
        @wraps(method)
        def announced(self: Any, *arguments: Any, **options: Any) -> Any:
            with self.announcer.announcing(change):
                return method(self, *arguments, **options)

        return cast(Method, announced)

    return decorate
