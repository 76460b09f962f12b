from xml.etree import ElementTree

import numpy as np
import pytest

from second_opinion.plugin.report import charts
from second_opinion.plugin.report.page import Page, number

NAME = '<b>Qa</b> & "Tv"'


def texts(chart):
    return [each.text for each in ElementTree.fromstring(chart.svg).iter() if each.text]


def test_names_stay_text_everywhere_on_a_page():
    page = Page(NAME, NAME)
    for add in (page.heading, page.paragraph, page.note):
        add(NAME)
    page.facts({NAME: NAME})
    page.table([NAME], [[NAME]])
    page.figure(charts.bars(["a"], [1]), NAME)
    assert "<b>Qa" not in page.html()
    assert page.html().count("&lt;b&gt;Qa&lt;/b&gt; &amp; &quot;Tv&quot;") == 11


def test_numbers_are_formatted_and_aligned():
    page = Page("")
    page.table(["class", "n"], [["a", np.int64(12345)], ["b", number(0.256, ".0%")], ["c", np.nan], ["d", 0.5]])
    for shown in ("12,345", "26%", "–", "0.50"):
        assert f'<td class="number">{shown}</td>' in page.html()
    assert "<td>a</td>" in page.html()


@pytest.mark.parametrize("name", [NAME, NAME * 5])
def test_charts_are_well_formed_and_keep_whole_names(name):
    assert name in texts(charts.bars([name], {name: [np.nan], "other": [2]}))
    assert name in texts(charts.matrix([name], [name], [[3]]))
    assert name in texts(charts.lines([1, 2], {name: [0.5, np.nan]}, "x", "y"))
    assert name in texts(charts.histogram([0.1, np.nan], name))


def test_bar_lengths_follow_the_values():
    widths = [float(each.get("width")) for each in ElementTree.fromstring(charts.bars("ab", [1, 4]).svg).iter("rect")]
    assert widths[1] == 4 * widths[0]


def test_charts_of_nothing_are_still_drawn():
    assert "x" in texts(charts.histogram([], "x"))
    assert "a" in texts(charts.lines([1], {"a": [np.nan]}, "x", "y", log_x=True))
    assert texts(charts.matrix(["a"], ["b"], [[0]])) == ["b", "a"]
