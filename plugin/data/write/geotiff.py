"""GeoTIFFs written block by block, and read back: GDAL does not report every write that a full disk refuses."""

from __future__ import annotations

import json
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import gdal

from ...core.errors import SecondOpinionError
from ...core.numerics.threads import WORKERS, blocks, in_threads
from ...core.progress import SILENT, Progress
from ..gdal_calls import NotWritten, closing, gdal_errors
from ..grid import Grid, Window
from ..read.stack import Stack

TILE = 256
_OPTIONS = ("TILED=YES", "COMPRESS=DEFLATE", "ZLEVEL=1", "INTERLEAVE=BAND", "SPARSE_OK=TRUE", "BIGTIFF=IF_SAFER")
_TILES_PER_TASK = 32
_Span = tuple[int, int]  # where a tile starts in the file, and its length in bytes
_BESIDE = "SECOND_OPINION_BESIDE"  # as JSON: the first scene's output, and this one's own file name
FLOAT_NODATA = float("nan")
_MAX_RESULT_VALUES = 1 << 22  # in one window; several wait at a time
_MAX_READ_VALUES = 1 << 24


@contextmanager
def new_geotiff(
    path: Path, grid: Grid, bands: int, data_type: int, nodata: float, threads: int = 1, progress: Progress = SILENT
) -> Iterator[gdal.Dataset]:
    """A tiled, compressed file in which unwritten blocks take no room. `threads` compress it.

    When the block ends, the file is closed, and it is whole or this raises. Use no band of it after that.
    """
    options = [*_OPTIONS, f"NUM_THREADS={threads}"]
    create = partial(
        gdal.GetDriverByName("GTiff").Create, str(path), grid.width, grid.height, bands, data_type, options
    )
    with _confirmed(path, create) as (dataset, tiles):
        grid.stamp(dataset)
        for number in range(1, bands + 1):
            dataset.GetRasterBand(number).SetNoDataValue(nodata)
        yield dataset
    shares = [tiles[block] for block in blocks(len(tiles), _TILES_PER_TASK)]
    if not all(list(in_threads(partial(_inflate, path), shares, progress.cancel_only))):
        raise NotWritten(path)


@contextmanager
def _confirmed(path: Path, open_dataset: Callable[[], gdal.Dataset]) -> Iterator[tuple[gdal.Dataset, list[_Span]]]:
    """The closed file must say what the open one did. The list is then filled with its tiles."""
    tiles: list[_Span] = []
    with gdal_errors(str(NotWritten(path))):
        with closing(open_dataset()) as dataset:
            yield dataset, tiles
            dataset.FlushCache()
            tiles += _tiles(dataset)
            meant = _description(dataset)
        with closing(gdal.Open(str(path))) as stored:
            if _tiles(stored) != tiles or _description(stored) != meant:
                raise NotWritten(path)


def _bands(dataset: gdal.Dataset) -> list[gdal.Band]:
    return [dataset.GetRasterBand(number) for number in range(1, dataset.RasterCount + 1)]


def _description(dataset: gdal.Dataset) -> list[Any]:
    """Which facts it states. Their text may differ, since GDAL trims it."""
    keeps_names = gdal.GetConfigOption("GDAL_PAM_ENABLED", "YES").upper() not in ("NO", "OFF", "FALSE", "0")
    return [
        {name for name, value in dataset.GetMetadata().items() if value.strip()} - {"AREA_OR_POINT"},
        bool(dataset.GetProjection()),
        [(bool(band.GetDescription()), keeps_names and bool(band.GetCategoryNames())) for band in _bands(dataset)],
    ]


def _tiles(dataset: gdal.Dataset) -> list[_Span]:
    found = []
    for band in _bands(dataset):
        for level in (band, *map(band.GetOverview, range(band.GetOverviewCount()))):
            found += _tiles_within(level, 0, 0, level.XSize, level.YSize)
    return found


def _tiles_within(band: gdal.Band, left: int, top: int, right: int, bottom: int) -> list[_Span]:
    """By halves, so that the empty part of a huge grid costs next to nothing."""
    width, height = band.GetBlockSize()
    across, down = -((left - right) // width), -((top - bottom) // height)
    if across == down == 1:
        start, size = (
            band.GetMetadataItem(f"BLOCK_{fact}_{left // width}_{top // height}", "TIFF") for fact in ("OFFSET", "SIZE")
        )
        return [(int(start), int(size))] if start else []
    data = gdal.GDAL_DATA_COVERAGE_STATUS_DATA
    if not band.GetDataCoverageStatus(left, top, right - left, bottom - top, data)[0] & data:
        return []
    if down > 1:
        middle = top + down // 2 * height
        return _tiles_within(band, left, top, right, middle) + _tiles_within(band, left, middle, right, bottom)
    middle = left + across // 2 * width
    return _tiles_within(band, left, top, middle, bottom) + _tiles_within(band, middle, top, right, bottom)


def _inflate(path: Path, tiles: list[_Span]) -> bool:
    """Whether each tile matches the checksum that it ends with."""
    with path.open("rb") as file:
        for start, size in tiles:
            file.seek(start)
            try:
                zlib.decompress(file.read(size), bufsize=4 * TILE * TILE)
            except zlib.error:
                return False
    return True


@dataclass(frozen=True)
class Derived:
    path: Path
    names: Sequence[str]  # one for each band
    data_type: int = gdal.GDT_Float32
    nodata: float = FLOAT_NODATA
    describe: Callable[[gdal.Dataset], None] = lambda _: None


def write_derived(
    stack: Stack,
    files: Sequence[Derived],
    compute: Callable[[Window], Sequence[np.ndarray]],
    progress: Progress,
    margin: int = 0,
) -> None:
    """`compute` gives a window's (bands, pixels) table for each file, on several threads.

    `margin` is how far beyond a window it reads the stack.
    """
    grid = stack.grid
    windows = grid.windows(*_window_size(stack, sum(len(file.names) for file in files), margin))
    with ExitStack() as opened:
        datasets = [
            opened.enter_context(
                new_geotiff(
                    file.path, grid, len(file.names), file.data_type, file.nodata, threads=WORKERS, progress=progress
                )
            )
            for file in files
        ]
        for file, dataset in zip(files, datasets):
            for number, name in enumerate(file.names, 1):
                dataset.GetRasterBand(number).SetDescription(name)
            file.describe(dataset)
        for index, tables in enumerate(in_threads(compute, windows, progress)):
            window = windows[index]
            for dataset, table in zip(datasets, tables):
                for number, values in enumerate(table.reshape(-1, window.height, window.width), 1):
                    band = dataset.GetRasterBand(number)
                    band.WriteArray(values, window.col, window.row)
                    if _finishes_tiles(window, grid.width):  # sooner, and a tile would be compressed twice
                        progress.stop_if_cancelled()
                        band.FlushCache()


def _window_size(stack: Stack, written_bands: int, margin: int) -> tuple[int, int]:
    """Near the stack's own, with edges that meet those of the output's tiles."""
    width, height = stack.tile
    width = min(stack.grid.width, -(-width // TILE) * TILE)
    if margin:  # a thin strip would be mostly margin
        height = max(height, TILE // 2)
        readable = _MAX_READ_VALUES // (len(stack.bands) * (height + 2 * margin))
        writable = _MAX_RESULT_VALUES // (height * written_bands)
        width = min(width, max(min(readable, writable) // TILE, 1) * TILE)
    height = max(1, min(height, _MAX_RESULT_VALUES // (width * written_bands)))
    return width, height // TILE * TILE or 1 << (height.bit_length() - 1)


def _finishes_tiles(window: Window, width: int) -> bool:
    return not (window.row + window.height) % TILE and (not window.row % TILE or window.col + window.width == width)


def write_band_subset(stack: Stack, chosen: Sequence[int], progress: Progress, path: Path) -> None:
    """In the stack's order, with scale and offset applied."""
    bands = tuple(stack.bands[index] for index in sorted(chosen))

    def describe(dataset: gdal.Dataset) -> None:
        for number, band in enumerate(bands, 1):
            if band.wavelength:
                stated = {"wavelength": f"{band.wavelength:g}", "wavelength_units": "Nanometers"}
                dataset.GetRasterBand(number).SetMetadata(stated)

    file = Derived(path, [band.title for band in bands], describe=describe)
    subset = replace(stack, bands=bands, unchosen=(), pixel_fills=())
    write_derived(subset, [file], lambda window: [subset.read(window)], progress)


def path_beside(own: Path, scene: str) -> Path:
    """The raster of a further scene goes beside the first, under a name that the user did not choose."""
    safe = re.sub(r"[^\w.-]+", "_", scene)
    return own.with_name(f"{own.stem}_{safe}{own.suffix}")


def mark_as_beside(staged: Path, own: Path) -> None:
    with _confirmed(staged, partial(gdal.Open, str(staged), gdal.GA_Update)) as (dataset, _):
        dataset.SetMetadataItem(_BESIDE, json.dumps([own.name, staged.name]))


def refuse_unrelated_beside(own: Path, scene: str) -> None:
    path = path_beside(own, scene)
    if path.exists() and not _was_written_beside(path, own, scene):
        raise SecondOpinionError(
            f"The output for the scene “{scene}” would replace “{path}”, which is not marked as an earlier result of "
            f"“{own.name}”. Choose another name for the output, or move that file away."
        )


def _was_written_beside(path: Path, own: Path, scene: str) -> bool:
    try:
        with gdal_errors(""), closing(gdal.OpenEx(str(path), gdal.OF_RASTER, ["GTiff"])) as dataset:
            metadata = dataset.GetMetadata()
    except SecondOpinionError:
        return False
    if _BESIDE in metadata:
        return metadata[_BESIDE].casefold() == json.dumps([own.name, path.name]).casefold()
    # A confidence raster of version 0.2.0 has no mark, but lists the scenes of its run.
    return (
        metadata.get("SECOND_OPINION_SCENE") == scene
        and scene in list(json.loads(metadata.get("SECOND_OPINION_SCENES", "{}")))[1:]
    )
