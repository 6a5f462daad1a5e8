"""The short guide and the keys, which the Help menu shows."""

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QDialog, QTextBrowser, QWidget

from patchlens.viewer.window.widgets.controls import button
from patchlens.viewer.window.widgets.layouts import column, row

GUIDE = """
<h3>One model</h3>
<p>The header names the current model and its error. The line at the bottom says how far that
can be trusted, and <b>Details</b> how it was measured. The pages show that model,
 <b>Predict</b> uses it and <b>Save</b> writes it. Click its name to choose another.
<b>Pin</b> keeps it in view while you change the mask, the features or γ.</p>
<h3>The pages</h3>
<p><b>Data</b> has the pictures, their labels and groups. Crop or align whole photos under
<b>All</b>. To label a folder, answer some <b>Questions</b>, and accept what is <b>Suggested</b>.
<b>Doubtful</b> lists the labels that are likely wrong.</p>
<p><b>Regions</b> shows a trainable similarity. A <i>prototype</i> is a training picture, and its
<i>regions</i> are the parts that best tell its class from the others. A picture is classified by
how well it matches each prototype there. For <b>Anomaly detection</b>, it shows where a part
differs from the good ones.</p>
<p><b>Smoothing</b> shows a linear SVM. Its <i>discriminant image</i> holds a weight for each pixel,
and γ draws neighbouring weights together.</p>
<p><b>Compare</b> tests every method on the same held-out pictures, and <b>Predict</b> classifies
new ones.</p>
<h3>From a mistake to its cause</h3>
<p>Click a picture under <b>Mistakes</b>. The page says what it was taken for, and shows why. If its
label is wrong, <b>Relabel</b> or <b>Exclude</b> it. If the model looks at the wrong thing,
<b>Paint out</b> that part. Ctrl+Z takes any change back.</p>
"""
KEYS = {
    "Ctrl+1 to Ctrl+5": "the pages",
    "Ctrl+O, Ctrl+Shift+O": "open a folder; open a file, project or model",
    "Ctrl+S, Ctrl+Shift+S": "save the project; under another name",
    "Ctrl+M": "save the model",
    "Ctrl+E, Ctrl+R": "export a figure; export a report",
    "Ctrl+P": "pin the current model, or unpin",
    "Ctrl+Z, Ctrl+Shift+Z": "undo and redo",
    "Esc": "cancel the running work",
    "1 to 9": "give the selected pictures the class with that key",
    "← →": "step through regions, values of γ or thumbnails",
    "Arrows, Page Up, Page Down": "among good parts: move the place, and step through the parts",
    "Wheel, + − 0": "zoom a large picture",
    "Drag, Shift+arrows": "pan it",
    "Arrows, Space, [ ]": "while painting: move, paint, change the size",
    "Ctrl+D": "detail, contrast, overlay opacity and thumbnail size",
    "Ctrl++, Ctrl+−, Ctrl+0": "larger, smaller and normal text",
    "F11": "full screen",
    "F1, Ctrl+Q": "this guide; quit",
}


class Guide(QDialog):
    def __init__(self, window: QWidget, section: str = "") -> None:
        """section : "keys" to start there"""
        super().__init__(window)
        self.setWindowTitle("patchlens guide")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        keys = "".join(f"<tr><td><b>{key}</b><td>{act}" for key, act in KEYS.items())
        self.text = QTextBrowser()
        self.text.setHtml(f"{GUIDE}<h3><a name=keys>Keys</a></h3><table cellpadding=3>{keys}")
        close = button("Close", "Close the guide (Esc).", self.close)
        self.setLayout(column(self.text, row(None, close), margin=8))
        self.resize(80 * self.fontMetrics().averageCharWidth(), window.height() * 5 // 6)
        self.show()
        self.text.scrollToAnchor(section)
