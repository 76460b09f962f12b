"""How much `check` then `clean`, with their defaults, drop of the wrong pixels and keep of the right ones.

Orfeo ToolBox is then trained on each output as it is.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from osgeo import gdal

from support import session

from ..speed.rivals import orfeo
from ..tables import print_table
from .referee import cases


def cleaned(case, folder, detector):
    """A mask of the case's pixels that the output still covers, by GDAL's rasteriser."""
    from support.scene import run

    raster, labels = cases.write(case, folder)
    confidence, output = str(folder / "confidence.tif"), str(folder / "clean.gpkg")
    run(detector, INPUT=raster, LABELS=labels, CLASS_FIELD="class", OUTPUT=confidence)
    run("clean", LABELS=labels, CLASS_FIELD="class", CONFIDENCE=confidence, OUTPUT=output)
    model = folder / "model.txt"
    orfeo("TrainImagesClassifier", io_il=raster, io_vd=output, sample_vfn="class_code", classifier="rf", io_out=model)
    if not model.stat().st_size:
        raise RuntimeError("Orfeo ToolBox wrote an empty model.")
    burnt = gdal.GetDriverByName("MEM").CreateCopy("", gdal.Open(confidence))
    burnt.GetRasterBand(1).Fill(0)
    gdal.Rasterize(burnt, output, attribute="class_code")
    return burnt.ReadAsArray()[case.row, case.col] > 0


def row(data, name, seeds, detector):
    scene, shares = cases.load(data, name), []
    for seed in seeds:
        case = cases.plant(scene, name, "mixed", seed)
        with tempfile.TemporaryDirectory() as folder:
            kept = cleaned(case, Path(folder), detector)
        shares.append((1 - kept[case.wrong].mean(), kept[~case.wrong].mean()))
    return [name, *(f"{each:.1%}" for each in np.mean(shares, axis=0))]


def main(data, scenes, seeds, detector):
    session.start()
    rows = (row(data, name, seeds, detector) for name in scenes)
    print_table(f"clean-after-{detector}", ["Scene", "Wrong pixels dropped", "Right pixels kept"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--scenes", nargs="+", default=list(cases.SCENES), choices=cases.SCENES)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--detector", default="check", choices=["check", "pwem"])
    main(**vars(parser.parse_args()))
    session.leave(0)
