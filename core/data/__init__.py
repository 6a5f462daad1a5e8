"""A source becomes a Dataset: pictures, tables, array files, demos and groups."""
