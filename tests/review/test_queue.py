import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from second_opinion.plugin.core.samples import Samples
from second_opinion.plugin.review.cursor import Cursor
from second_opinion.plugin.review.decisions import Action, Decision, apply_decisions
from second_opinion.plugin.review.history import Step
from second_opinion.plugin.review.queue import Item, Items, View
from second_opinion.plugin.review.rescoring import Round
from second_opinion.plugin.review.stopping import StoppingRule

NAMES = "aaaaaabbbccc"


def scored(*groups):
    items = Items.of([Item(np.array(rows), NAMES[rows[0]]) for rows in groups])
    return Round(np.arange(len(NAMES)), np.zeros(len(NAMES)), items, {}, {})


def cursor_of(*groups):
    cursor = Cursor(Samples.of(np.eye(len(NAMES)), list(NAMES)))
    cursor.take(scored(*groups))
    return cursor


def decide(cursor, rows, action=Action.KEEP, new=""):
    cursor.history.do(Step(0, [Decision(bytes(rows), action, cursor.states.name(rows[0]), new)], [np.array(rows)]))
    cursor.advance()


def listed(cursor):
    return [cursor.queue.entry(slot).rows.tolist() for slot in cursor.queue.shown]


@pytest.mark.parametrize(
    ("view", "expected"),
    [
        (View(), [[1, 0], [2], [9], [3], [6, 7]]),
        (View(round_robin=True), [[1, 0], [9], [6, 7], [2], [3]]),
        (View(by_pixel=True, round_robin=True), [[1], [9], [6], [0], [7], [2], [3]]),
        (View(given="b", by_pixel=True), [[6], [7]]),
    ],
)
def test_orders_and_filters(view, expected):
    cursor = cursor_of([1, 0], [2], [9], [3], [6, 7])
    cursor.arrange(view)
    assert listed(cursor) == expected


def test_skipped_items_come_round_again():
    cursor = cursor_of([0], [1], [2])
    cursor.step(True)
    for rows in ([1], [2], [0]):
        assert cursor.current.rows.tolist() == rows
        decide(cursor, rows)
    assert cursor.current is None


def test_new_scores_keep_the_decided_and_the_one_on_show_and_repeat_no_pixel():
    cursor = cursor_of([0], [1, 2], [6])
    decide(cursor, [0])
    cursor.take(scored([9], [0, 2, 3], [1]))  # as if it had begun before that decision
    assert (listed(cursor), cursor.queue.position(cursor.slot)) == ([[0], [1, 2], [9], [3]], 1)


@given(st.lists(st.tuples(st.sets(st.integers(0, 11), min_size=1), st.sampled_from(Action), st.sampled_from("abd"))))
def test_each_undo_leaves_what_a_replay_of_the_rest_gives(steps):
    cursor = cursor_of([0])
    for rows, action, new in steps:
        decide(cursor, sorted(rows), action, new)
    for _ in steps:
        cursor.history.undo()
        replayed = apply_decisions(cursor.samples, cursor.history.decisions, cursor.history.under, np.zeros(12, bool))[
            0
        ]
        assert [cursor.states.name(row) for row in range(12)] == [replayed.classes[label] for label in replayed.label]
        assert (cursor.states.action > 0).tolist() == replayed.reviewed.tolist()
    assert not cursor.states.action.any()


def test_the_estimate_adds_up_a_rate_that_goes_on_halving():
    findings = StoppingRule([3] * 8 + [0] * 2 + [5] * 4 + [0] * 6)
    assert findings.errors_left == pytest.approx(sum(4 / 2**round for round in range(1, 40)))
    assert findings.summary == "12 errors (44 pixels) found in 20 inspections."
    assert StoppingRule([1] * 20).errors_left is None
    assert "about 1,200 wrong pixels" in StoppingRule([], 1234.5).estimate


def test_it_advises_stopping_only_after_a_long_run_of_nothing():
    assert ["good place to stop" in StoppingRule([1] + [0] * count).advice for count in (5, 19, 20)] == [
        False,
        False,
        True,
    ]


def test_of_two_items_that_share_pixels_the_right_one_is_found_again():
    cursor = cursor_of([0, 1, 2, 3], [6], [0, 1])
    item_key = cursor.item_key
    cursor.arrange(View(round_robin=True))
    assert cursor.slot == 0
    cursor.step(True)
    cursor.return_to(item_key)
    assert cursor.slot == 0
    cursor.pick(0)
    assert cursor.current.item.rows.tolist() == [0, 1]


def test_the_unsure_ones_can_be_worked_through_later():
    cursor = cursor_of([0], [1], [2])
    for row, action in enumerate((Action.UNSURE, Action.KEEP, Action.UNSURE)):
        decide(cursor, [row], action)
    cursor.arrange(View(state="unsure"))
    decide(cursor, cursor.current.rows.tolist())
    assert listed(cursor) == [cursor.current.rows.tolist()] == [[2]]
