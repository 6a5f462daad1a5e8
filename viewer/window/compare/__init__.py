"""The Compare page: every method on the same splits."""
