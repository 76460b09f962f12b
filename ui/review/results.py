"""What the Finish tab has written, added to the project."""

from __future__ import annotations

from pathlib import Path

from qgis.core import QgsMapLayer, QgsProject, QgsRasterLayer, QgsRenderContext, QgsVectorLayer

from ...plugin.layers.outputs.files import Style
from ...plugin.layers.outputs.loaded import Target


def add_raster(path: Path, style: Style, above: QgsMapLayer, project: QgsProject) -> None:
    if not _is_shown(path, project):
        layer = QgsRasterLayer(str(path), path.stem)
        style(layer)
        _insert(layer, above, project)


def add_vector(path: Path, above: QgsMapLayer, project: QgsProject, *, same_style: bool) -> None:
    """A CSV file is left out, since it is meant for a spreadsheet."""
    if path.suffix.lower() != ".csv" and not _is_shown(path, project):
        layer = QgsVectorLayer(str(path) + "|layername=waypoints" * (path.suffix.lower() == ".gpx"), path.stem)
        renderer = above.renderer() if same_style and isinstance(above, QgsVectorLayer) else None
        if renderer and renderer.usedAttributes(QgsRenderContext()) <= set(layer.fields().names()):
            layer.setRenderer(renderer.clone())
        _insert(layer, above, project)


def _is_shown(path: Path, project: QgsProject) -> bool:
    """Such a layer has been reloaded already, when its file was replaced."""
    return any(Target(path).is_shown_by(each.providerType(), each.source()) for each in project.mapLayers().values())


def _insert(layer: QgsMapLayer, above: QgsMapLayer, project: QgsProject) -> None:
    if layer.isValid():
        node = project.layerTreeRoot().findLayer(above.id())
        group = node.parent() if node else project.layerTreeRoot()
        project.addMapLayer(layer, False)
        group.insertLayer(group.children().index(node) if node else 0, layer)
