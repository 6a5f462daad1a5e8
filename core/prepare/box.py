"""Where the object lies in a photo."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Box:
    """A rectangle in the pixels of the upright original, in which pixel `i` spans `[i, i + 1]`.

    `x` and `y` are its top left corner before it is turned. It is then turned about its centre by
    `angle` degrees, clockwise on screen.
    """

    x: float
    y: float
    width: float
    height: float
    angle: float = 0.0
