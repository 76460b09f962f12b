"""Choosing what to review."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import Qgis, QgsMapLayer, QgsMapLayerProxyModel, QgsProject, QgsVectorLayer
from qgis.gui import QgsCollapsibleGroupBoxBasic, QgsFieldComboBox, QgsFileWidget, QgsMapLayerComboBox
from qgis.PyQt.QtWidgets import QCheckBox, QComboBox, QFileDialog, QFormLayout, QGroupBox, QPushButton, QWidget

from ...plugin.core.detectors.registry import DETECTORS, detector
from ...plugin.core.enums import Metric
from ...plugin.layers.inputs.sources import CLASS_FIELD
from ...plugin.layers.review.settings import Settings
from ...plugin.layers.review.storage import default_review_path
from ..widgets.basic import GAP, column, narrow, paragraph, row
from . import guesses
from .options_form import OptionsForm

_METHODS = {"check": "Check (recommended)", "pwem": "PWEM (clustering)", "requery": "Re-query (in rounds)"}
_METRICS = {
    Metric.MNM: ("Negative margin (MNM)", "Pixels furthest on the wrong side of a classifier."),
    Metric.MM: ("Minimum margin (MM)", "Pixels nearest to the boundary of their class."),
    Metric.USE: ("Entropy (USE)", "Pixels where a classifier is least certain over all classes."),
    Metric.USMS: ("Top two classes (USMS)", "Pixels where the two likeliest classes are closest."),
    Metric.QBC: ("Committee (QBC)", "Pixels on which a committee of classifiers disagrees."),
    Metric.KNN: ("Neighbours (KNN)", "Pixels whose most similar pixels have mixed labels."),
    Metric.RAND: ("Random (RAND)", "Pixels at random, as a baseline."),
}


class StartPage(QWidget):
    def __init__(self, project: QgsProject) -> None:
        super().__init__()
        self._project = project
        self._by_hand = False  # once the user has chosen a layer, guessing stops
        self._labels_id: str | None = None  # the layer whose fields are on offer
        self.raster, self.labels = narrow(QgsMapLayerComboBox()), narrow(QgsMapLayerComboBox())
        _list_only(self.raster, "RasterLayer")
        self.raster.setExcludedProviders(["wms", "wcs", "arcgismapserver"])
        _list_only(self.labels, "VectorLayer", "RasterLayer")
        self.labels.setToolTip("Training polygons, lines or points, or a raster of class codes")
        self.field, self.method = narrow(QgsFieldComboBox()), narrow(QComboBox())
        for each in DETECTORS:
            self.method.addItem(_METHODS.get(each.id, each.title), each.id)
        self.metric, self._metric_title = narrow(QComboBox()), paragraph("Ask first")
        for metric, (title, _) in _METRICS.items():
            self.metric.addItem(title, metric.value)
        self.selected_only = QCheckBox("Selected features only")
        self.options = OptionsForm(project)
        self.review = QgsFileWidget()
        self.review.setStorageMode(QgsFileWidget.StorageMode.SaveFile)
        self.review.setConfirmOverwrite(False)
        self.review.setOptions(QFileDialog.Option.DontConfirmOverwrite)
        self.review.setFilter("Review files (*.gpkg)")
        self.review.setDialogTitle("Choose a new review file, or one to continue")
        self.find, self.demo = QPushButton("Find suspects"), QPushButton("Try the demo")
        self.find.setStyleSheet("font-weight: bold; padding: 6px")
        self.results, self.open_result = narrow(QComboBox()), QPushButton("Open")
        self._about_method, self._about_review = paragraph(), paragraph()
        self._toolbox = _group("Or open a result from the toolbox", row(self.results, self.open_result))
        self._lay_out()

        self.labels.layerChanged.connect(self._follow_labels)
        self.field.fieldChanged.connect(self._place_review)
        self.method.currentIndexChanged.connect(lambda: self._build_options(self.options.values()))
        self.metric.currentIndexChanged.connect(self._describe_method)
        self.review.fileChanged.connect(self._describe_review)
        for combo in (self.raster, self.labels):
            combo.activated.connect(self._stop_guessing)
        self.find.clicked.connect(self._stop_guessing)
        self._build_options({})
        self._follow_labels()

    @property
    def settings(self) -> Settings:
        parameters = {
            **self.options.parameters(),
            "INPUT": _layer_id(self.raster),
            "LABELS": _layer_id(self.labels),
            "CLASS_FIELD": self._class_field,
            **({"METRIC": self.metric.currentData()} if self._has_metric else {}),
        }
        selected_only = self._has_fields and self.selected_only.isChecked()
        return Settings(self.method.currentData(), parameters, self.review.filePath(), selected_only)

    def show_settings(self, settings: Settings) -> None:
        self._by_hand = True
        self.raster.setLayer(settings.layer("INPUT", self._project))
        self.labels.setLayer(settings.layer("LABELS", self._project))
        self._follow_labels()
        self.field.setField(settings.parameters["CLASS_FIELD"])
        self.method.setCurrentIndex(self.method.findData(settings.algorithm))
        self.metric.setCurrentIndex(max(0, self.metric.findData(str(settings.parameters.get("METRIC")).upper())))
        self.selected_only.setChecked(settings.selected_only)
        self._build_options(settings.parameters)
        self._place_review()
        if settings.review:
            self.review.setFilePath(settings.review)
        self._describe_review()

    def forget(self) -> None:
        self._by_hand, self._labels_id = False, None
        self.selected_only.setChecked(False)
        self._build_options({})

    def follow_project(self, active: QgsMapLayer | None) -> None:
        if not self._by_hand or self.raster.currentLayer() is None or self.labels.currentLayer() is None:
            self.raster.setLayer(guesses.guess_raster(self._project))
            self.labels.setLayer(guesses.guess_labels(self._project, active))
        self._follow_labels()
        self.results.clear()
        for layer in guesses.toolbox_results(self._project):
            self.results.addItem(layer.name(), layer.id())
        self._toolbox.setVisible(self.results.count() > 0)
        self._describe_review()

    def _lay_out(self) -> None:
        form = QFormLayout()
        form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        titles = "Raster", "Labels", "Class field", "Method"
        for title, widget in zip(titles, (self.raster, self.labels, self.field, self.method)):
            form.addRow(title, widget)
        form.addRow(self._metric_title, self.metric)
        self.more = QgsCollapsibleGroupBoxBasic("More options")
        self.more.setLayout(
            column(paragraph("Review file"), self.review, self.selected_only, self.options, margin=2 * GAP)
        )
        self.more.setCollapsed(True)
        self.more.setScrollOnExpand(False)
        about_demo = paragraph("A simulated glacier, with planted errors in its labels.")
        layout = column(
            paragraph(
                "Find the training labels that the image contradicts, and settle each with one key. "
                "It follows your edits as you draw."
            ),
            form,
            self._about_method,
            self.find,
            self._about_review,
            self.more,
            self._toolbox,
            _group("New here?", column(about_demo, self.demo)),
            None,
            margin=2 * GAP,
        )
        layout.setSpacing(2 * GAP)
        self.setLayout(layout)

    @property
    def _class_field(self) -> str:
        return self.field.currentField() if self._has_fields else CLASS_FIELD

    @property
    def _has_metric(self) -> bool:
        return "METRIC" in detector(self.method.currentData()).defaults

    @property
    def _has_fields(self) -> bool:
        return isinstance(self.labels.currentLayer(), QgsVectorLayer)

    def _stop_guessing(self) -> None:
        self._by_hand = True

    def _follow_labels(self) -> None:
        """Also called by hand, since the list sends no signal when it takes one of several new layers by itself."""
        if self._labels_id == _layer_id(self.labels):
            return
        self._labels_id = _layer_id(self.labels)
        layer = self.labels.currentLayer()
        vector = isinstance(layer, QgsVectorLayer)
        self.field.setEnabled(vector)
        self.selected_only.setEnabled(vector)
        self.field.setLayer(layer if vector else None)
        if vector and (fields := guesses.label_fields(layer)).names() != layer.fields().names():
            self.field.setFields(fields)
        self.field.setField(guesses.guess_field(layer) if vector else "")
        self.options.follow_labels(layer)
        self._place_review()

    def _build_options(self, values: dict[str, Any]) -> None:
        self.options.build(self.method.currentData(), values, self.labels.currentLayer())
        self._describe_method()

    def _describe_method(self) -> None:
        metric = _METRICS[Metric(self.metric.currentData())][1] if self._has_metric else ""
        self._about_method.setText(f"{detector(self.method.currentData()).summary} {metric}".strip())
        for widget in (self.metric, self._metric_title):
            widget.setVisible(self._has_metric)

    def _place_review(self) -> None:
        labels = self.labels.currentLayer()
        path = "" if labels is None else default_review_path(labels, self._class_field, self._project)
        self.review.setFilePath(str(path))

    def _describe_review(self) -> None:
        path = Path(self.review.filePath())
        verb = "Continues the review in" if path.is_file() else "Your decisions will be saved in"
        self._about_review.setText(f"{verb} “{path.name}”, in the folder “{path.parent.name}”." if path.name else "")
        self._about_review.setVisible(bool(path.name))


def _group(title: str, layout: Any) -> QGroupBox:
    box = QGroupBox(title)
    layout.setContentsMargins(2 * GAP, 2 * GAP, 2 * GAP, 2 * GAP)
    box.setLayout(layout)
    return box


def _list_only(combo: QgsMapLayerComboBox, *kinds: str) -> None:
    """`kinds` are names such as RasterLayer. They moved in QGIS 3.34, where a plain number of flags is deprecated."""
    moved = hasattr(Qgis, "LayerFilters")
    names, flags = (
        (Qgis.LayerFilter, Qgis.LayerFilters) if moved else (QgsMapLayerProxyModel, QgsMapLayerProxyModel.Filters)
    )
    chosen = flags(getattr(names, kinds[0]))
    for kind in kinds[1:]:
        chosen |= getattr(names, kind)
    combo.setFilters(chosen)


def _layer_id(combo: QgsMapLayerComboBox) -> str:
    layer = combo.currentLayer()
    return "" if layer is None else layer.id()
