"""A detector's further parameters as a form, made of Processing's own widgets so that the two never differ."""

from __future__ import annotations

from typing import Any

from qgis.core import (
    QgsApplication,
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingUtils,
    QgsProject,
    QgsVectorLayer,
)
from qgis.gui import (
    QgsAbstractProcessingParameterWidgetWrapper,
    QgsFieldComboBox,
    QgsGui,
    QgsProcessingContextGenerator,
    QgsProcessingGui,
    QgsProcessingParameterWidgetContext,
)
from qgis.PyQt import sip
from qgis.PyQt.QtWidgets import QCheckBox, QSizePolicy, QWidget

from ...plugin.core.errors import SecondOpinionError
from ...plugin.layers.fields import plain
from ..widgets.basic import column, paragraph, row

_ASKED_ELSEWHERE = ("INPUT", "LABELS", "CLASS_FIELD", "REVIEW", "METRIC")


class _Context(QgsProcessingContextGenerator):
    def __init__(self, project: QgsProject) -> None:
        super().__init__()
        self.context = QgsProcessingContext()
        self.context.setProject(project)

    def processingContext(self) -> QgsProcessingContext:
        return self.context


class OptionsForm(QWidget):
    def __init__(self, project: QgsProject) -> None:
        super().__init__()
        self._project, self._generator = project, _Context(project)
        self._wrappers: dict[str, QgsAbstractProcessingParameterWidgetWrapper] = {}
        self._form: QWidget | None = None
        self.setLayout(column())

    def build(self, algorithm: str, values: dict[str, Any], labels: QgsMapLayer | None) -> None:
        """Never while a layer is being removed: a new list of layers would keep it."""
        if self._form is not None:
            self._form.hide()
            self._form.deleteLater()
        self._form, self._wrappers = QWidget(), {}
        self._form.setLayout(column())
        self.layout().addWidget(self._form)
        # The wrappers point to its definitions, and the registry's own copy goes when the toolbox is refreshed.
        self._form.algorithm = QgsApplication.processingRegistry().createAlgorithmById(f"secondopinion:{algorithm}")
        for definition in self._form.algorithm.parameterDefinitions():
            if definition.name() not in _ASKED_ELSEWHERE and not definition.isDestination():
                self._add(definition, self._form)
        self.follow_labels(labels)
        for name, wrapper in self._wrappers.items():
            wrapper.setParameterValue(
                values.get(name, wrapper.parameterDefinition().defaultValue()), self._generator.context
            )

    def follow_labels(self, labels: QgsMapLayer | None) -> None:
        """Directly, since a list of fields that gets its layer through another wrapper can crash QGIS 3.22."""
        for wrapper in self._wrappers.values():
            if wrapper.parameterDefinition().type() == "field":
                fields = sip.cast(wrapper.wrappedWidget(), QgsFieldComboBox)
                fields.setLayer(labels if isinstance(labels, QgsVectorLayer) else None)

    def values(self) -> dict[str, Any]:
        """As the widgets hold them, so a layer may be given by its file."""
        return {name: plain(wrapper.parameterValue()) for name, wrapper in self._wrappers.items()}

    def parameters(self) -> dict[str, Any]:
        """With layers by their ids. Those that were chosen as files are added to the project."""
        values = self.values()
        for name, value in values.items():
            kind = self._wrappers[name].parameterDefinition().type()
            if kind == "multilayer":
                values[name] = list(map(self._layer_id, value or ()))
            elif kind == "layer":
                values[name] = self._layer_id(value) if value else ""
            elif value is None:
                values[name] = ""
        return values

    def _add(self, definition: Any, form: QWidget) -> None:
        wrapper = QgsGui.processingGuiRegistry().createParameterWidgetWrapper(
            definition, QgsProcessingGui.WidgetType.Standard
        )
        where = QgsProcessingParameterWidgetContext()
        where.setProject(self._project)
        wrapper.setWidgetContext(where)
        wrapper.registerProcessingContextGenerator(self._generator)
        widget, title = wrapper.createWrappedWidget(self._generator.context), paragraph(definition.description())
        widget.setParent(form)
        wrapper.setParent(form)
        title.setToolTip(definition.toolTip())
        self._wrappers[definition.name()] = wrapper
        if isinstance(widget, QCheckBox):  # its own text cannot wrap
            widget.setText("")
            widget.setAccessibleName(title.text())
            form.layout().addLayout(line := row(widget, title))
            line.setStretch(1, 1)
        else:
            widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            form.layout().addWidget(title)
            form.layout().addWidget(widget)

    def _layer_id(self, text: str) -> str:
        context = self._generator.context
        layer = QgsProcessingUtils.mapLayerFromString(text, context)
        if layer is None:
            raise SecondOpinionError(f"“{text}” under More options is no longer there. Choose the layers again.")
        if self._project.mapLayer(layer.id()) is None:
            self._project.addMapLayer(context.takeResultLayer(layer.id()))
        return layer.id()
