"""The Processing provider. Algorithms import numpy and the core only when they run, so QGIS starts quickly."""
