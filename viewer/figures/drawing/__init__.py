"""Sheets put on paper with matplotlib."""

import os
import sys
from contextlib import suppress

# A notebook hands its MPLBACKEND to every program that it starts, and importing matplotlib fails
# where that backend is not installed. Figures need none, so it is set only if it can be.
if "matplotlib" not in sys.modules and (_backend := os.environ.pop("MPLBACKEND", "")):
    try:
        import matplotlib
    finally:
        os.environ["MPLBACKEND"] = _backend
    with suppress(ValueError):
        matplotlib.rcParams["backend"] = _backend
