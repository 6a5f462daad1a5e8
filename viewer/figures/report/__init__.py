"""One self-contained HTML page on a model, made of the figures' own panels and charts."""
