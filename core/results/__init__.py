"""The frozen results that pages and figures show."""
