"""Grids, sampling, and block reads and writes, through GDAL. No QGIS."""
