"""Arrays in, arrays out. No GIS. The public names are in `api`."""
