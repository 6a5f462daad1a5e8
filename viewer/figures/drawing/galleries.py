"""A Gallery as marks: thumbnails of one size, in groups that share a line where they fit."""

from collections.abc import Sequence
from math import ceil, sqrt

from patchlens.core.progress import checkpoint
from patchlens.viewer.figures.drawing.marks import MM, Block, flowed, stacked
from patchlens.viewer.figures.drawing.panels import aspect, colour_bar, picture_block
from patchlens.viewer.figures.drawing.text import Styles
from patchlens.viewer.figures.panel import Panel
from patchlens.viewer.figures.sheet import Gallery

SIDE = 17 * MM  # of a square thumbnail, before it is fitted to the width
MOST_GROWTH = 2.1  # to fill a line; where even that would not fill it, thumbnails stay small


def gallery_block(gallery: Gallery, width: float, zoom: float, styles: Styles) -> Block:
    every = [panel for _, panels in gallery.groups for panel in panels]
    em, gap = styles.em, styles.em / 3
    between = 1.4 * em  # groups
    caption = min(6 * em, max((styles.small.width(each.caption) for each in every), default=0))
    shape = max(map(aspect, every), default=1)
    wanted = max(SIDE * zoom * max(sqrt(shape), shape / 1.3), caption)
    heading = max((styles.heading.width(name) for name, _ in gallery.groups), default=0)
    narrowest = min(heading, 13 * em, width)  # of a group
    most = max([1, *(len(panels) for _, panels in gallery.groups)])

    # A thumbnail may shrink a little if that fills the lines.
    least = max(0.8 * wanted, caption)
    columns = ceil(most / ceil(most / max(1, int((width + gap) / (least + gap)))))
    group = max(columns * (least + gap) - gap, narrowest)
    abreast = max(1, min(len(gallery.groups), int((width + between) / (group + between))))
    room = (width + between) / abreast - between
    cell = (room + gap) / columns - gap
    cell = cell if cell <= MOST_GROWTH * wanted else 1.3 * wanted

    blocks = []
    for name, panels in gallery.groups:
        own = max(min(columns, len(panels)) * (cell + gap) - gap, narrowest)
        # Groups of the full size stand in columns. Smaller ones close up.
        own = min(room, max(own, heading) if len(panels) == most else own)
        tiles = flowed(own, _tiles(panels, cell, cell / shape, styles), gap, gap)
        blocks.append(stacked(own, [styles.heading.block(name, own), tiles], em / 5))
    title = styles.heading.block(gallery.title, width)
    block = stacked(width, [title, flowed(width, blocks, between, 0.7 * em)], em / 5)
    if gallery.scale:
        block.append(colour_bar(gallery.scale, min(width, 26 * em), styles), 0.7 * em)
    return block


def _tiles(panels: Sequence[Panel], cell: float, height: float, styles: Styles) -> list[Block]:
    tiles = []
    for panel in panels:
        checkpoint()
        width = height * aspect(panel)
        tile = Block(cell)
        tile.append(picture_block(panel, width, styles), x=(cell - width) / 2)
        tile.append(styles.small.block(panel.caption, cell, "center"), styles.em / 8)
        tiles.append(tile)
    return tiles
