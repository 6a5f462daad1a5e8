"""Results drawn with matplotlib. No Qt."""
