"""What the algorithms are timed against."""

import subprocess
import warnings
from itertools import combinations

import numpy as np
from osgeo import gdal, ogr
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.preprocessing import scale

from support import ROOT


def file_to_file(score, raster, labels, output):
    """Burn the labels, read the cube, score each labelled pixel and write the scores."""
    image = gdal.Open(raster)
    burnt = gdal.GetDriverByName("MEM").Create("", image.RasterXSize, image.RasterYSize, 1, gdal.GDT_Float32)
    burnt.SetGeoTransform(image.GetGeoTransform())
    burnt.SetProjection(image.GetProjection())
    store = ogr.Open(labels)
    coded = store.ExecuteSQL("SELECT geom, dense_rank() OVER (ORDER BY class) AS code FROM labels")
    gdal.RasterizeLayer(burnt, [1], coded, options=["ATTRIBUTE=code"])
    store.ReleaseResultSet(coded)
    codes = burnt.ReadAsArray()
    labelled = codes > 0
    codes[labelled] = score(image.ReadAsArray()[:, labelled].T, codes[labelled].astype(int) - 1)
    codes[~labelled] = -1
    burnt.WriteArray(codes)
    burnt.GetRasterBand(1).SetNoDataValue(-1)
    gdal.GetDriverByName("GTiff").CreateCopy(output, burnt)


def gaussian_mixture_loop(spectra, label):
    """Class-balanced PWEM, one scikit-learn mixture at a time."""
    x = scale(spectra.astype(float))
    x = PCA(12, random_state=0).fit_transform(x) if x.shape[1] > 12 else x
    total = np.zeros(len(x))
    for pair in combinations(range(label.max() + 1), 2):
        rows = np.flatnonzero(np.isin(label, pair))
        fits = [GaussianMixture(k, random_state=0).fit(x[rows]) for k in (2, 3, 4)]
        belongs = min(fits, key=lambda fit: fit.bic(x[rows])).predict_proba(x[rows])
        mass = np.array([belongs[label[rows] == each].mean(axis=0) for each in pair])
        total[rows] += (belongs * (mass / mass.sum(axis=0))[(label[rows] == pair[1]).astype(int)]).sum(axis=1)
    return total / label.max()


def cleanlab_default(spectra, label):
    from cleanlab.rank import get_label_quality_scores

    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    model = LogisticRegression(max_iter=200)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # on well-separated classes, the fit runs into its limit of steps
        held_out = cross_val_predict(model, scale(spectra.astype(float)), label, cv=folds, method="predict_proba")
    return get_label_quality_scores(label, held_out)


def orfeo(application, **options):
    """Runs one of Orfeo ToolBox's programs, on all cores."""
    words = [word for name, value in options.items() for word in ("-" + name.replace("_", "."), str(value))]
    subprocess.run([f"otbcli_{application}", *words], capture_output=True, check=True)


def read_whole(raster):
    """Every band of every pixel, a row of blocks at a time."""
    image = gdal.Open(str(raster))
    rows = max(image.GetRasterBand(1).GetBlockSize()[1], 256)
    for row in range(0, image.RasterYSize, rows):
        image.ReadAsArray(0, row, image.RasterXSize, min(rows, image.RasterYSize - row))


def release_0_2_0(folder):
    """Unpacks it from this repository's history."""
    archive = subprocess.run(["git", "-C", ROOT, "archive", "5514d1c"], capture_output=True, check=True).stdout
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder
