"""The place in the queue, as the review file keeps it. Files of every version hold these keys."""

from __future__ import annotations

import json
from dataclasses import asdict

import numpy as np

from ...review.cursor import Cursor
from ...review.queue import Item, ItemKey, State, View
from ...review.rescoring import Round
from ..geometry import to_wkb
from .locator import Locator


def bookmark_of(cursor: Cursor, method: str, locator: Locator) -> str:
    place = {"method": method, "view": asdict(cursor.queue.view)}
    entry = None if cursor.slot is None else cursor.queue.entry(cursor.slot)
    if entry and len(entry.rows) and cursor.state(entry) is State.OPEN:
        item = entry.item
        place["ground"] = to_wkb(locator.geometry(item.rows)).hex()
        place["scene"] = locator.scene_name(item.rows[0])
        place["item"] = [item.given, item.suggested, item.kind, item.reason, item.assessment, item.rival]
        place["pixel"] = "" if entry.pixel is None else to_wkb(locator.outline(entry.rows)).hex()
    return json.dumps(place)


def resume(cursor: Cursor, scored: Round, bookmark: str, method: str, locator: Locator) -> None:
    """Fill the queue and go to the bookmark. One that another method left is not followed."""
    place = json.loads(bookmark or "{}")
    place = place if place.get("method") == method else {}
    if place:
        cursor.queue.arrange(View(**place["view"]))
    if "item" not in place:
        cursor.take(scored)
        return
    rows, pixel = locator.rows_under([bytes.fromhex(place[key]) for key in ("ground", "pixel")], place["scene"])
    rows = rows[np.array(cursor.states.classes, object)[cursor.states.label[rows]] == place["item"][0]]
    rows = np.intersect1d(rows, scored.scored)
    if len(rows):  # labels of one class may overlap, and an item lies in one
        rows = rows[cursor.samples.feature[rows] == np.bincount(cursor.samples.feature[rows]).argmax()]
    cursor.take(scored, Item(rows, *place["item"]))
    for row in cursor.states.unseen(np.intersect1d(pixel, rows)):
        cursor.return_to(ItemKey(int(row)))
