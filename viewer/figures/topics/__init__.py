"""One module a topic: its panels and charts, and the kinds of figure made of them."""
