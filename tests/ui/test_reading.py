"""Whether the card, the queue, the evidence and the map can be read rightly."""

import csv

import numpy as np

from second_opinion.ui.review.queue_panel import Column
from support.dock import wait
from support.scene import BOXES

LONG = {
    "basalt": "Formação São João da Chapada",
    "granite": "Formação Sopa Brumadinho",
    "shale": "Formação Bandeirinha",
}


def texts(map_layer):
    return sorted(each["text"] for each in map_layer.layer.getFeatures())


def test_long_names_stay_distinct_and_the_reason_whole_in_a_narrow_dock(analyst, scene):
    analyst.find(scene.raster, scene.write_labels([(wkt, LONG[name]) for wkt, name in scene.features]))
    analyst.controller.dock.setFixedWidth(320)
    wait(lambda: analyst.page.width() <= 320)
    page = analyst.page
    titles = [button.shown_title for button in page.bar.classes.buttons]
    assert [word in title for word, title in zip(("Ban", "So", "São"), titles)] == [True] * 3
    cells = [page.queue.model.index(0, column).data() for column in (Column.LABELLED, Column.SUGGESTED)]
    assert ("São" in cells[0], "Sopa" in cells[1]) == (True, True)
    reason, table = page.card.reason, page.queue.table
    assert reason.height() >= reason.heightForWidth(reason.width())
    assert table.viewport().height() // table.rowHeight(0) >= 8


def test_the_features_name_and_who_decided_are_on_the_card_in_the_log_and_in_the_gpx(analyst, scene, export):
    rows = [(*feature, f"ST-{number} <b>") for number, feature in enumerate(scene.features)]
    labels = analyst.add(scene.write_labels(rows, fields=("class", "station")))
    labels.setDisplayExpression("station")
    analyst.find(scene.raster, labels)
    card = analyst.page.card
    assert card.facts.text().startswith("ST-1 <b> · ")
    analyst.press(["m", *"scree"])
    analyst.page.setFocus()
    analyst.press("u")
    analyst.review._select([0])
    (decision,) = analyst.cursor.history.decisions
    assert (card.banner.title, card.reason.text()) == ("✓ Unsure", "Note: scree")
    assert card.banner.detail.startswith(decision.who)
    assert decision.when[:4] in card.banner.detail
    with export("log", "log.csv").open(encoding="utf-8-sig") as file:
        assert [(each["feature"], each["note"]) for each in csv.DictReader(file)] == [("ST-1 <b>", "scree")]
    assert "<name>ST-1 &lt;b&gt; basalt?</name>" in export("unsure", "unsure.gpx").read_text("utf-8")


def test_bands_are_named_and_a_stack_of_mixed_units_has_no_continuum(analyst, scene):
    names = ["B02", "MAG", "K", "TH", "U"]

    def describe(image):
        for number, name in enumerate(names, 1):
            image.GetRasterBand(number).SetDescription(name)

    cube = scene.cube * np.array([1, 1000, 0.001, 1, 1], np.float32)[:, None, None]
    analyst.find(scene.write_raster(cube, edit=describe), scene.labels)
    evidence, views = analyst.page.evidence, []
    assert list(evidence.plot.band_names.values()) == names
    for _ in range(4):
        views.append(evidence.views.currentText())
        analyst.press("v")
    assert views == ["Standardised", "Scatter plot", "Spectrum", "Standardised"]


def test_a_third_class_joins_the_evidence_and_one_key_enlarges_it(dock):
    evidence = dock.page.evidence
    evidence.third.setCurrentText("granite")
    evidence.third.activated.emit(evidence.third.currentIndex())
    assert [view.chip.caption for view in evidence.chips] == ["Suspect", "basalt", "shale", "granite"]
    assert len(evidence.plot.envelopes) == 4
    small = evidence.plot.width()
    dock.press("o")
    wait(lambda: evidence.plot.width() > 1.5 * small)
    dock.press("ao", dock.page.enlarged)
    assert (len(dock.cursor.history.done), evidence.window()) == (1, dock.window)
    dock.press("o", dock.page)
    dock.page.enlarged.close()
    assert (dock.page.enlarged.isVisible(), evidence.window()) == (False, dock.window)


def test_one_key_puts_the_pictures_bands_on_the_map_and_leaves_the_layer_alone(dock):
    dock.canvas.setLayers([dock.labels, dock.raster])
    before = dock.raster.renderer().usesBands(), len(dock.project.mapLayers())
    dock.press("b")
    *_, labels, shown, raster = dock.canvas.layers()
    assert (labels, raster) == (dock.labels, dock.raster)
    assert shown.renderer().usesBands() == [each.band for each in dock.page.evidence.composite.channels] != before[0]
    assert (dock.raster.renderer().usesBands(), len(dock.project.mapLayers())) == before
    dock.press("b")
    assert dock.canvas.layers()[-2:] == [dock.labels, dock.raster]


def test_the_map_names_the_neighbours_and_what_was_decided(dock):
    overlays = dock.review.overlays
    dock.canvas.setLayers([dock.labels, dock.raster])
    dock.press("a")
    dock.canvas.setExtent(dock.raster.extent())
    wait(lambda: len(texts(overlays.names)) == len(BOXES) - 2)  # less the one decided and the one on show
    assert texts(overlays.names) == ["basalt"] * 3 + ["granite"] * 4 + ["shale"] * 3
    assert texts(overlays.decided) == ["→ shale"]
    dock.press("z")
    assert texts(overlays.decided) == []


def test_the_metric_is_a_choice_beneath_the_three_methods(analyst):
    start, shown = analyst.start, {}
    for index in range(start.method.count()):
        start.method.setCurrentIndex(index)
        shown[start.method.currentData()] = start.metric.isVisible()
    assert shown == {"check": False, "pwem": False, "requery": True}
