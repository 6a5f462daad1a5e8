"""What a person should know about a run of decisions, beyond its table."""

from dataclasses import dataclass

import numpy as np

from patchlens.core.decisions.deciding import DecisionBatch
from patchlens.core.decisions.model import Model
from patchlens.core.text import counted

# Lighting changes a set's mean level by less than this factor. 12 bits stored in 16 give 16.
OTHER_DEPTH = 6
FAINT = 0.01  # a mean picture whose channels differ by less than this counts as grey


@dataclass(eq=False)
class RunSummary:
    """Counts over the batches so far."""

    model: Model
    pictures: int = 0
    unfamiliar: int = 0
    defects: int = 0
    poor: int = 0
    skipped: int = 0
    grey: int = 0
    boxed: int = 0
    light: float = 0.0  # the sum of the pictures' mean levels

    def add(self, batch: DecisionBatch) -> None:
        images, mask = batch.images, self.model.estimator.mask
        self.pictures += len(images)
        self.unfamiliar += sum(each.unfamiliar for each in batch.decisions)
        self.defects += sum(str(each.label) == self.model.defect for each in batch.decisions)
        self.poor += sum(each.is_poor_match for each in batch.decisions)
        self.skipped += len(batch.skipped)
        self.boxed += batch.boxed
        if images.ndim == 3:
            self.grey += len(images)
        elif self._uses_colour:
            self.grey += int((images[..., 1:] == images[..., :1]).all(axis=(1, 2, 3)).sum())
        total = images.sum(axis=0)
        if mask is not None:
            total[mask] = 0  # as in the model's mean picture
        self.light += float(total.mean())

    def cautions(self) -> tuple[str, ...]:
        """A sentence for each way in which these pictures differ from those in training."""
        found = []
        if self.poor:
            found.append(
                f"{counted(self.poor, 'photo')} matched the references poorly and may be cut "
                "wrongly. Each counts as unfamiliar."
            )
        if self.model.record.needs_boxes and (whole := self.pictures - self.boxed):
            found.append(
                f"The model was trained on pictures cut out by boxes, but {whole:,} of these had "
                "no box and were used whole. Crop them alike, or give a table of boxes."
            )
        if self.grey and self._uses_colour:
            found.append(f"The model uses colour, but {self.grey:,} of these pictures have none.")
        now = self.light / max(self.pictures, 1)
        then = float(self.model.estimator.mean_picture_.mean())
        if min(now, then) > 0 and (times := max(now / then, then / now)) > OTHER_DEPTH:
            found.append(
                f"These pictures are {times:.0f} times {'brighter' if now > then else 'darker'} "
                "than those in training. If they were saved at another bit depth, save them alike."
            )
        return tuple(found)

    @property
    def _uses_colour(self) -> bool:
        mean = self.model.estimator.mean_picture_
        is_coloured = mean.ndim == 3 and bool(np.ptp(mean, axis=2).max() > FAINT)
        return self.model.detector.describer.colour and is_coloured
