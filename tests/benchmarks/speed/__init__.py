"""Time and memory, on simulated scenes."""
