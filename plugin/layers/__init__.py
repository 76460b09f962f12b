"""The qgis.core glue that Processing and the dock share."""
