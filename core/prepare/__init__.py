"""Pictures are made ready for a classifier: crop, align, mask."""
