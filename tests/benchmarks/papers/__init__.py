"""The experiments of the two papers, repeated with the plugin."""
