"""The simulated demo, for a first try. It is kept in Documents, so that its review is too."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from qgis.core import QgsCoordinateTransformContext, QgsMapLayer, QgsProject, QgsRasterLayer, QgsVectorLayer

from ...plugin.core.datasets import glacier
from ...plugin.core.progress import Progress
from ...plugin.layers.outputs import demo
from ...plugin.layers.outputs.staging import Staging
from ...plugin.layers.review.settings import Settings
from ...plugin.layers.review.storage import own_folder


def write_demo(progress: Progress) -> tuple[Path, Path]:
    """The image and the labels. Those of an earlier try stay as they are."""
    folder = own_folder() / "Simulated sample"
    image, labels = folder / "simulated_glacier.tif", folder / "simulated_labels.gpkg"
    with Staging() as staging:
        scene = glacier()
        progress(0.5)
        if not image.exists():
            demo.write_image(scene, staging.path(image))
        if not labels.exists():
            demo.labels_table(scene).write(staging.path(labels), QgsCoordinateTransformContext())
    return image, labels


def load_demo(files: tuple[Path, Path], project: QgsProject) -> Settings:
    image, labels = files

    def load(path: Path, name: str, kind: type, style: Callable[[QgsMapLayer], None]) -> str:
        layer = next((each for each in project.mapLayers().values() if Path(each.source()) == path), None)
        if layer is None:
            layer = kind(str(path), name)
            style(layer)
            if not project.count():
                project.setCrs(layer.crs())
            project.addMapLayer(layer, False)
            project.layerTreeRoot().insertLayer(0, layer)
        return layer.id()

    return Settings(
        parameters={
            "INPUT": load(image, "Simulated glacier", QgsRasterLayer, demo.style_image),
            "LABELS": load(labels, "Simulated labels", QgsVectorLayer, demo.style_labels),
            "CLASS_FIELD": "class",
        }
    )
