"""How often the results are right, on real scenes."""
