"""A project becomes the frozen results that pages and figures show."""
