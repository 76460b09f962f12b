"""Everything but the dock."""
