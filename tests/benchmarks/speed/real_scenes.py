"""Runs every algorithm on every real scene through qgis_process, and fails on a traceback or an unexpected refusal."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from support.command import Profile

from .jobs import ALGORITHMS, parameters_for

_CAROLINA = [f"nc_landsat7/lsat7_2000_{band}0.tif" for band in (1, 2, 3, 4, 5, 7)]
_DIAMANTINA = [
    f"geo_diamantina/{name}.tif"
    for name in ["B02", "B03", "B04", "B06", "B07", "CT", "GT", "K", "MDT", "TH", "TH_K", "U", "U_K", "U_TH"]
]
_AMAZON = [f"rstoolbox_landsat5/LT52240631988227CUB02_B{band}.TIF" for band in range(1, 8)]
_SISTAN, _POTSDAM = ["geo_sistan_landsat8/Sistan_Landsat8.tif"], ["enmap_potsdam/derived/mosaic.tif"]
_MUFROCKS = ["geo_mufrocks/Cropped_Colombia_Area_3.tiff"]
SCENES = {  # rasters, labels, class field
    "sistan": (_SISTAN, "geo_sistan_landsat8/derived/labels.gpkg", "class_id"),
    "sistan-raster": (_SISTAN, "geo_sistan_landsat8/Sistan_Landsat8_Training.tif", "class"),
    "diamantina": (_DIAMANTINA, "geo_diamantina/lithology.shp", "Unidades"),
    "diamantina-early": (_DIAMANTINA, "geo_diamantina/lito_Sirgas.shp", "Unidades"),
    "carolina": (_CAROLINA, "nc_landsat7/landsat96_polygons.shp", "label"),
    "carolina-points": (_CAROLINA, "nc_landsat7/landsat96_points.shp", "label"),
    "potsdam": (_POTSDAM, "enmap_potsdam/derived/labels.gpkg", "class"),
    "potsdam-points": (_POTSDAM, "enmap_potsdam/landcover_potsdam_point.gpkg", "level_2"),
    "leipzig": (["leipzig_sentinel2/leipzig_raster.tif"], "leipzig_sentinel2/leipzig_points.gpkg", "land_cover"),
    "mufrocks": (_MUFROCKS, "geo_mufrocks/Geologia_Valle.shp", "Cod"),
    "mufrocks-points": (_MUFROCKS, "geo_mufrocks/derived/points.gpkg", "RockTypes"),
    "pines": (["indian_pines/derived/cube.tif"], "indian_pines/derived/labels.gpkg", "class"),
    "salinas": (["salinas_a/derived/cube.tif"], "salinas_a/derived/labels.gpkg", "class"),
    "landsat5": (_AMAZON, "rstoolbox_landsat5/derived/labels.gpkg", "class"),
    "sentinel2": (["rstoolbox_sentinel2/derived/sen2.tif"], "rstoolbox_sentinel2/derived/labels.gpkg", "class"),
    "teamlucc": (["teamlucc_landsat5/derived/L5TSR_2001.tif"], "teamlucc_landsat5/derived/labels.gpkg", "class_1986"),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--scenes", nargs="+", default=list(SCENES), choices=SCENES)
    parser.add_argument("--keep", type=Path, help="a folder for the outputs and logs")
    options = parser.parse_args()
    failures = 0
    with tempfile.TemporaryDirectory() as home:
        profile = Profile(home)
        for name in options.scenes:
            rasters, labels, field = SCENES[name]
            first, *others = (options.data / raster for raster in rasters)
            folder = (options.keep or Path(home)) / name
            folder.mkdir(parents=True, exist_ok=True)
            print(f"{name:17}", end="")
            for algorithm in ALGORITHMS:
                parameters = parameters_for(algorithm, first, options.data / labels, folder, field)
                parameters |= {"check": {"REPORT": folder / "check.html"}, "testdetectors": {"ROUNDS": 2}}.get(
                    algorithm, {}
                )
                start = time.perf_counter()
                done = profile.attempt(algorithm, **parameters, EXTRA_RASTERS=others)
                (folder / f"{algorithm}.log").write_text(done.stdout + done.stderr)
                failed = done.returncode != 0 or "Traceback" in done.stderr
                failures += failed
                print(
                    f" {algorithm} {'FAILED' if failed else f'{time.perf_counter() - start:.1f} s'}", end="", flush=True
                )
            print()
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
