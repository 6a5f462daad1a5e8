"""How large a figure is on paper."""

from dataclasses import dataclass

from patchlens.core.settings import Setting, check_settings, words

COLUMNS = {"single": 85.0, "one-and-a-half": 130.0, "double": 175.0}  # mm; most journals take them
PRINT_DPI, SCREEN_DPI = 300, 120


@dataclass(frozen=True)
class Layout:
    width_mm: float = Setting(
        "Width, mm", "The figure's width, or a journal's columns.", float, 50, 1000, COLUMNS
    ).field(COLUMNS["double"])
    height_mm: float | None = Setting(
        "Height, mm",
        "The figure's height. Auto takes what it needs, within a page where it can.",
        float,
        20,
        5000,
        {"auto": None},
    ).field(None)
    dpi: int | None = Setting(
        "Dots per inch",
        f"The resolution of PNG and GIF. Auto is {PRINT_DPI} for PNG and {SCREEN_DPI} for GIF.",
        int,
        50,
        2400,
        {"auto": None},
    ).field(None)
    font_size: float = Setting(
        "Font size", "In points. Notes and tick labels are a little smaller.", float, 4, 36
    ).field(8.0)
    caption: str = Setting(
        "Caption",
        "Whether the title and the note at the foot are drawn. Hide them to write your own.",
        words=words("shown", "hidden"),
    ).field("shown")

    def __post_init__(self) -> None:
        check_settings(self)
