"""Input beyond these is refused at once. They lie well above real use."""

MOST_CLASSES = 500
MOST_BANDS = 2_000
MOST_PIXELS = 50_000_000
MOST_VALUES = 1_000_000_000  # labelled pixels times bands: 4 GB in memory
