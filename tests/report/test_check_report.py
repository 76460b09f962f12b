import re

import numpy as np
import pytest

from second_opinion.plugin.core.detectors.check import check
from second_opinion.plugin.core.samples import Samples
from second_opinion.plugin.report.check_report import CheckInputs, check_report


def report(samples):
    names = [f"fid {number}" for number in range(samples.feature.max() + 1)]
    inputs = CheckInputs({"Labels": "<i>units"}, names, [None] * samples.spectra.shape[1], [("image", 1, 30, False)])
    return check_report(samples, check(samples), inputs)


@pytest.fixture(scope="module")
def sections():
    """Simulated: schist and gneiss are alike, sulfur is two grounds, and polygon 2 is really sulfur."""
    rng = np.random.default_rng(0)
    names = ["<b>ice"] * 6 + ["schist", "gneiss"] * 6 + ["sulfur"] * 8 + ["dyke"]
    grounds = [0, 0, 2, 0, 0, 0] + [1] * 12 + [2, 3] * 4 + [4]
    feature, row, col = np.indices((len(names), 8, 8)).reshape(3, -1)
    spectra = rng.normal(0, 6, (5, 5))[grounds][feature] + rng.normal(size=(len(row), 5))
    labels = np.array(names)[feature]
    labels[-1], feature[-1] = "vein", len(names)
    html = report(Samples.of(spectra, labels, feature=feature, row=row, col=col + 10 * feature))
    parts = re.split("<h2>(.*?)</h2>", html)
    return dict(zip(["", *parts[1::2]], parts[::2]))


def first_row(section):
    return re.findall("<td.*?>(.*?)</td>", section.split("<tr>")[2])


def test_the_wrong_polygon_and_its_class_come_first(sections):
    assert first_row(sections["Worst features"])[:3] == ["fid 2", "&lt;b&gt;ice", "64"]
    assert "more like “sulfur”" in first_row(sections["Worst features"])[-1]
    name, pixels, rate, likely, supported, _, contradicted, _ = first_row(sections["Estimated error rate by class"])
    assert (name, pixels, supported, contradicted) == ("&lt;b&gt;ice", "384", "83%", "17%")
    assert float(rate[:-1]) == pytest.approx(100 / 6, abs=3)
    low, high = map(float, re.findall(r"[\d.]+", likely))
    assert low < 100 / 6 < high


def test_each_finding_about_classes_is_named(sections):
    confused = [re.findall("<td.*?>(.*?)</td>", row) for row in sections["Classes that are confused"].split("<tr>")[2:]]
    causes = {(row[0], row[1]): row[-1] for row in confused}
    assert causes["schist", "gneiss"] == causes["gneiss", "schist"] == "the classes look alike"
    assert causes["&lt;b&gt;ice", "sulfur"] == "wrong labels"
    shown = re.findall(r"<title>([^<]*?) → ([^<]*?): (\d+)%", sections["Which class is taken for which"])
    assert set(causes) == {(one, other) for one, other, share in shown if one != other and int(share) >= 10}
    assert "merge" not in "".join(sections.values()).lower()
    assert sections["Classes that look like two"].count("<tr>") == 2
    assert first_row(sections["Classes that look like two"])[0] == "sulfur"
    assert "ice → sulfur: 17%" in sections["Which class is taken for which"]
    assert first_row(sections["What was not assessed"])[0] == "vein"
    assert "one polygon only: “dyke”." in sections["What was not assessed"]


def test_the_page_has_plots_and_escapes_names(sections):
    assert all("<svg" in sections[title] for title in ("Where the suspects are", "The classes&#x27; spectra"))
    assert re.search(r"Second Opinion \d+\.\d+\.\d+ on \d{4}-", sections[""])
    assert "&lt;i&gt;units" in sections["Inputs"]
    assert "<b>ice" not in "".join(sections.values())


@pytest.mark.filterwarnings("error")
def test_a_check_that_could_assess_nothing_says_why():
    html = report(Samples.of(np.ones((40, 3)), np.arange(40) % 2))
    assert "no band varies" in html
    assert ">nan" not in html
