"""Objects that are marked in photos: a small reader for each format, and what they share."""
