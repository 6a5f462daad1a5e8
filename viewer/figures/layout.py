"""How a figure is put on paper: its size, its inks, and the person's own titles and limits."""

from dataclasses import dataclass

from patchlens.core.settings import Setting, TextSetting, check_settings, words

COLUMNS = {"single": 85.0, "one-and-a-half": 130.0, "double": 175.0}  # mm; most journals take them
PRINT_DPI, SCREEN_DPI = 300, 120
# Each typeface's font, and then those of the same design that stand in where it is not installed.
TYPEFACES = {
    "dejavu": ("DejaVu Sans",),
    "arial": ("Arial", "Liberation Sans", "Arimo"),
    "helvetica": ("Helvetica", "Arial", "Liberation Sans", "Arimo"),
    "times": ("Times New Roman", "Liberation Serif", "STIXGeneral"),
}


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
    typeface: str = Setting(
        "Typeface", "Of all text. DejaVu is the same on every machine.", words=words(*TYPEFACES)
    ).field("dejavu")
    caption: str = Setting(
        "Caption",
        "Whether the title and the notes under the figure are drawn. Hide them to write your own.",
        words=words("shown", "hidden"),
    ).field("shown")
    ink: str = Setting(
        "Ink", "Colour figures can be read in grey too.", words=words("colour", "grey")
    ).field("colour")
    numbers: str = Setting(
        "Region numbers",
        "Auto numbers the regions of large panels, and not of thumbnails.",
        words=words("auto", "shown", "hidden"),
    ).field("auto")
    boxes: str = Setting(
        "Region boxes",
        "Merged draws one outline around overlapping regions, unless they are numbered.",
        words=words("merged", "separate"),
    ).field("merged")
    picture_labels: str = Setting(
        "Picture labels",
        "The words under small pictures, such as a prototype's number of regions.",
        words=words("shown", "hidden"),
    ).field("shown")
    bands: str = Setting(
        "Bands", "The shaded intervals around curves.", words=words("shown", "hidden")
    ).field("shown")
    contrast: str = Setting(
        "Contrast",
        "Stretched for each picture, or shared by all as in the data.",
        words=words("each", "shared"),
    ).field("each")
    detail: str = Setting(
        "Detail",
        "Pictures as fine as their files have them, or the working copies that the model sees.",
        words=words("original", "working"),
    ).field("original")
    panels: str = TextSetting(
        "Panels", "The panels to show, by name or letter, as in weights,errors or a,c."
    ).field("")
    title: str = TextSetting("Title", "The caption's first line.").field("")
    panel_titles: str = TextSetting("Panel titles", "As in errors=Test error,a=Weights.").field("")
    class_names: str = TextSetting("Class names", "As in s1=Ann,s2=Ben.").field("")
    x_limits: str = TextSetting("x limits", "As in 0:100, or errors=0:100 for one panel.").field("")
    y_limits: str = TextSetting("y limits", "As in 0:20, or errors=0:20 for one panel.").field("")

    def __post_init__(self) -> None:
        check_settings(self)
