"""A Gallery laid out: groups of thumbnails of one size, which fill the width."""

from collections.abc import Sequence
from math import ceil, log, sqrt

from matplotlib.axes import Axes
from matplotlib.transforms import Affine2D

from patchlens.core.progress import checkpoint, track
from patchlens.viewer.figures.drawing.marks import MM, Area, Block, Label, flowed, stacked
from patchlens.viewer.figures.drawing.panels import (
    aspect,
    bar_width,
    colour_bar,
    draw_picture,
    make_bare,
    picture_area,
)
from patchlens.viewer.figures.drawing.text import Styles
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.figures.sheet import Gallery

SIDE = 19 * MM  # of a square thumbnail, before it is fitted to the width
REGION_SIDE = 2.5 * MM  # thumbnails grow a little to make their regions this large
MOST_GROWTH = 2.8  # to fill a line
LARGER = 1.8  # the thumbnails of a gallery that leads its figure
MOST_ABREAST = 40
FEW = 3  # so few thumbnails cannot fill a line, and are laid out like one large panel


def few_panels(gallery: Gallery) -> Sequence[Panel]:
    """Its panels if they are one short row, and otherwise none."""
    is_short = len(gallery.groups) == 1 and len(gallery.groups[0][1]) <= FEW
    return gallery.groups[0][1] if is_short else ()


def gallery_block(gallery: Gallery, width: float, zoom: float, styles: Styles) -> Block:
    every = [panel for _, panels in gallery.groups for panel in panels]
    em, between = styles.em, 1.3 * styles.em
    gap = em if any(panel.channels for panel in every) else em / 3
    shape = max(map(aspect, every), default=1)
    wanted = SIDE * zoom * max(sqrt(shape), shape / 1.15)
    sides = [min(box.width, box.height) / p.pixels.shape[1] for p in every for box in p.outlines]
    if sides:
        wanted = min(max(wanted, zoom * REGION_SIDE / min(sides)), 1.4 * wanted)
    if gallery.is_large:
        wanted *= LARGER
    if few_panels(gallery):
        wanted = width / len(every)
    has_labels = styles.layout.picture_labels == "shown"
    caption = min(7 * em, styles.small.widest([each.caption for each in every if has_labels]))
    heading = min(9 * em, styles.plain.widest([name for name, _ in gallery.groups]))
    sizes = [len(panels) for _, panels in gallery.groups] or [0]

    def room_for(abreast: int) -> float:
        return (width + between) / abreast - between

    def cell_for(abreast: int, columns: int) -> float:
        return (room_for(abreast) + gap) / columns - gap

    def cost(grid: tuple[int, int]) -> float:
        """Grows with the thumbnails' distance from the wanted size, and with empty cells."""
        abreast, columns = grid
        lines = ceil(max(sizes) / columns)
        filled = max(1, sum(sizes)) / max(1, ceil(len(sizes) / abreast) * abreast * lines * columns)
        for_wrapping = 0.3 if lines > 1 else 0
        return abs(log(cell_for(*grid) / wanted)) - 2 * log(filled) + for_wrapping

    grids = [
        (abreast, columns)
        for abreast in range(1, min(len(sizes), MOST_ABREAST) + 1)
        for columns in range(1, min(max(sizes), MOST_ABREAST) + 1)
        if cell_for(abreast, columns) >= max(caption, em) and room_for(abreast) >= heading
    ]
    abreast, columns = min(grids, key=cost, default=(1, 1))
    # When the sheet is shrunk to fit a page, the thumbnails need not fill the width.
    across = min(cell_for(abreast, columns), wanted * (MOST_GROWTH if zoom >= 1 else 1.5))
    cell = min(cell_for(abreast, columns), max(across, caption))
    room, blocks = min(room_for(abreast), max(columns * (cell + gap) - gap, heading)), []
    for name, panels in gallery.groups:
        tiles = flowed(room, _tiles(panels, cell, across / shape, styles), gap, gap)
        blocks.append(stacked(room, [styles.plain.block(name, room), tiles], em / 6))
    # Room that is left over goes between the groups.
    between = min(max(between, (width - abreast * room) / max(abreast - 1, 1)), 3 * em)
    used = abreast * (room + between) - between
    block = Block(width)
    block.put(_on_one_axes(flowed(used, blocks, between, 0.6 * em), every, styles))
    if gallery.scale:
        bar = colour_bar(
            gallery.scale, min(used, max(22 * em, bar_width(gallery.scale, styles))), styles
        )
        block.append(bar, 0.5 * em, (used - bar.width) / 2)
    return block


def _on_one_axes(block: Block, panels: Sequence[Panel], styles: Styles) -> Block:
    """The block with one Axes for all its pictures, as hundreds of Axes would take seconds."""
    marks, has_numbers = list(block.marks()), styles.layout.numbers == "shown"
    areas = [(x, y, mark.width) for x, y, mark in marks if isinstance(mark, Area)]

    def draw(axes: Axes) -> None:
        make_bare(axes, block.height, block.width)
        for panel, (x, y, width) in track(list(zip(panels, areas, strict=True)), "Drawing"):
            place = Affine2D().scale(width / panel.pixels.shape[1]).translate(x, y)
            draw_picture(axes, place + axes.transData, panel, width, styles, has_numbers)

    merged = Block(block.width, block.height, [each for each in marks if type(each[2]) is Label])
    if areas:
        merged.put(Area(block.width, block.height, draw))
    return merged


def _tiles(panels: Sequence[Panel], cell: float, height: float, styles: Styles) -> list[Block]:
    tiles = []
    for panel in panels:
        checkpoint()
        width, tile = height * aspect(panel), Block(cell)
        tile.put(picture_area(panel, width, styles, False), (cell - width) / 2)
        if styles.layout.picture_labels == "shown":
            tile.append(styles.small.block(panel.caption, cell, "center"), styles.em / 6)
        tiles.append(tile)
    return tiles
