import numpy as np
from osgeo import gdal

from second_opinion.plugin.core.progress import SILENT
from second_opinion.plugin.data.confidence_raster import NODATA, write_confidence
from second_opinion.plugin.data.grid import Grid
from support.files import TRANSFORM


def test_a_huge_grid_gives_a_small_file_with_the_lowest_value_at_every_zoom(tmp_path):
    path = tmp_path / "confidence.tif"
    row, col = np.array([5, 5, 5, 6, 39_998, 70]), np.array([9, 9, 9, 9, 40_000, 70])
    values = np.array([0.5, 0.25, 0.75, 1, 0.125, np.nan], np.float32)
    write_confidence(path, Grid(40_001, 39_999, TRANSFORM, ""), row, col, values, {}, SILENT)
    image = gdal.Open(str(path))
    band = image.GetRasterBand(1)
    assert path.stat().st_size < 1_000_000
    assert [band.ReadAsArray(int(c), int(r), 1, 1).item() for r, c in zip(row, col)][2:] == [0.25, 1, 0.125, NODATA]
    coarsest = band.GetOverview(band.GetOverviewCount() - 1).ReadAsArray()
    assert max(coarsest.shape) <= 2048
    assert (coarsest[0, 0], coarsest[-1, -1], np.count_nonzero(coarsest != NODATA)) == (0.25, 0.125, 2)
    assert band.GetStatistics(False, False)[:2] == [0.125, 1]
