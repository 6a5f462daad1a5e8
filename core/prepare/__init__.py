"""Prepare pictures for a classifier: crop, align and mask them."""
