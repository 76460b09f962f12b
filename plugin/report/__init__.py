"""Self-contained HTML reports. No GIS."""
