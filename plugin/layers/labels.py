"""The labelled features, read once."""

from __future__ import annotations

from dataclasses import dataclass

from qgis.core import QgsGeometry

from ..core.choices import LetterCase
from ..core.class_names import class_name, one_spelling, require_class_field
from ..core.errors import SecondOpinionError
from ..core.progress import SILENT, Progress
from ..core.wording import unreadable
from ..data.errors import gdal_errors
from .fields import field_index, plain
from .sources import FeatureSource


@dataclass(frozen=True)
class Labels:
    """One entry a feature. A name is empty where the feature has none."""

    fids: list[int]
    names: list[str]
    scenes: list[str]
    geometries: list[QgsGeometry]  # in the source's CRS


def read_labels(
    source: FeatureSource,
    class_field: str,
    scene_field: str = "",
    letter_case: LetterCase = LetterCase.AUTOMATIC,
    progress: Progress = SILENT,
) -> Labels:
    wanted = [field_index(source.fields, name, source.name) for name in (class_field, scene_field or class_field)]
    fids, names, scenes, geometries = [], [], [], []
    # QGIS hands on the lost rows of a damaged file as empty ones, or not at all. Only GDAL says why.
    with gdal_errors(unreadable(source.name)):
        for feature in source.features(progress, wanted):
            fids.append(feature.id())
            names.append(class_name(plain(feature[wanted[0]])))
            scenes.append(class_name(plain(feature[wanted[1]])) if scene_field else "")
            geometries.append(feature.geometry())
    if not any(names):
        found = f"the field “{class_field}” is empty in all of them" if fids else "it has no features"
        raise SecondOpinionError(
            f"“{source.name}” gives no labels: {found}. Check the class field, and any filter or selection."
        )
    if any("\ufffd" in name for name in set(names)):
        progress.warn(f"Some class names are garbled. Set the encoding of “{source.name}” in its Layer Properties.")
    require_class_field(names, class_field)
    return Labels(fids, one_spelling(names, letter_case, progress), scenes, geometries)
