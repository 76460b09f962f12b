"""Writes and reads the small rasters and layers that tests use."""

import numpy as np
from osgeo import gdal, gdal_array, ogr, osr

TRANSFORM = (500_000.0, 30.0, 0.0, 5_000_000.0, 0.0, -30.0)
CRS = "EPSG:32633"
_FIELD_TYPES = {str: ogr.OFTString, int: ogr.OFTInteger, float: ogr.OFTReal}


def reference(crs):
    spatial = osr.SpatialReference()
    spatial.SetFromUserInput(crs)
    spatial.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
    return spatial


def write_raster(path, cube, *, transform=TRANSFORM, crs=CRS, nodata=None, driver="GTiff", options=(), edit=None):
    """`edit` may change the dataset before it is saved."""
    bands, height, width = cube.shape
    kind = gdal_array.NumericTypeCodeToGDALTypeCode(cube.dtype)
    image = gdal.GetDriverByName("MEM").Create("", width, height, bands, kind)
    image.WriteArray(cube if bands > 1 else cube[0])
    if transform:
        image.SetGeoTransform(transform)
    if crs:
        image.SetSpatialRef(reference(crs))
    for number in range(1, bands + 1) if nodata is not None else ():
        image.GetRasterBand(number).SetNoDataValue(nodata)
    if edit:
        edit(image)
    gdal.GetDriverByName(driver).CreateCopy(str(path), image, options=list(options))
    return str(path)


def ring(corners, transform=TRANSFORM):
    """WKT coordinates of a closed ring, from (col, row) corners."""
    points = (gdal.ApplyGeoTransform(transform, col, row) for col, row in [*corners, corners[0]])
    return "(" + ",".join(f"{x!r} {y!r}" for x, y in points) + ")"


def box(col, row, width, height, transform=TRANSFORM):
    corners = [(col, row), (col + width, row), (col + width, row + height), (col, row + height)]
    return f"POLYGON ({ring(corners, transform)})"


def point(col, row):
    """The centre of a pixel."""
    return "POINT ({} {})".format(*gdal.ApplyGeoTransform(TRANSFORM, col + 0.5, row + 0.5))


def write_labels(path, features, *, crs=CRS, fields=("class",)):
    """A GeoPackage from (WKT, value, ...) rows."""
    shapes = [ogr.CreateGeometryFromWkt(wkt) if wkt else None for wkt, *_ in features]
    kinds = {shape.GetGeometryType() for shape in shapes if shape}
    store = ogr.GetDriverByName("GPKG").CreateDataSource(str(path))
    layer = store.CreateLayer("labels", reference(crs) if crs else None, kinds.pop() if len(kinds) == 1 else 0)
    for index, name in enumerate(fields, 1):
        kind = next((type(row[index]) for row in features if row[index] is not None), str)
        layer.CreateField(ogr.FieldDefn(name, _FIELD_TYPES[kind]))
    layer.StartTransaction()
    for shape, (_, *values) in zip(shapes, features):
        feature = ogr.Feature(layer.GetLayerDefn())
        feature.SetGeometry(shape)
        for name, value in zip(fields, values):
            feature[name] = value
        layer.CreateFeature(feature)
    layer.CommitTransaction()
    return str(path)


def read_raster(path):
    """(bands, rows, columns) floats, with NaN for NoData."""
    image = gdal.Open(str(path))
    values = image.ReadAsArray().astype(float).reshape(image.RasterCount, image.RasterYSize, image.RasterXSize)
    values[values == image.GetRasterBand(1).GetNoDataValue()] = np.nan
    return values


def read_features(path):
    """Each feature's attributes, with its OGR geometry under "geometry"."""
    store = ogr.Open(str(path))
    shapes = ((feature, feature.GetGeometryRef()) for feature in store.GetLayer(0))
    return [{**feature.items(), "geometry": shape and shape.Clone()} for feature, shape in shapes]
