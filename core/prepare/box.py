"""Where the object lies in a photo."""

from dataclasses import astuple, dataclass
from math import cos, radians, sin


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

    def point_at(self, across: float, down: float) -> tuple[float, float]:
        """The x and y in the photo of the point at these fractions of the width and the height."""
        x, y, turn = (across - 0.5) * self.width, (down - 0.5) * self.height, radians(self.angle)
        return (
            self.x + self.width / 2 + x * cos(turn) - y * sin(turn),
            self.y + self.height / 2 + x * sin(turn) + y * cos(turn),
        )


def overlap(first: Box | None, second: Box | None) -> float:
    """Intersection over union, without regard to angles. It is 0 where a box is missing."""
    if first is None or second is None:
        return 0.0
    width = min(first.x + first.width, second.x + second.width) - max(first.x, second.x)
    height = min(first.y + first.height, second.y + second.height) - max(first.y, second.y)
    both = max(width, 0) * max(height, 0)
    return both / (first.width * first.height + second.width * second.height - both)


def rounded(box: Box) -> Box:
    """To a hundredth of a pixel and of a degree, which is finer than any search or hand."""
    return Box(*(round(float(number), 2) for number in astuple(box)))
