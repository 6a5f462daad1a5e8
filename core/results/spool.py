"""Pictures kept in a temporary file, so that any number can be shown in constant memory."""

from bisect import bisect_right
from dataclasses import replace
from math import prod
from tempfile import TemporaryFile, gettempdir
from threading import Lock
from typing import Any, NamedTuple
from weakref import finalize

import numpy as np

from patchlens.core.base.batch import Batch
from patchlens.core.base.pictures import as_pictures
from patchlens.core.errors import InputError


class _Part(NamedTuple):
    first: int  # the index of its first picture
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    source: Batch  # with no pixels


class Spool:
    """One thread may add while another reads. The file is deleted with the spool."""

    def __init__(self, keeps_sources: bool = False) -> None:
        """keeps_sources : the way back to each original is kept in memory, as a network needs it"""
        self._keeps_sources = keeps_sources
        self._file: Any = None
        self._parts: list[_Part] = []
        self._count = 0
        self._lock = Lock()

    def add(self, batch: Batch) -> None:
        if not len(batch):
            return
        images = batch.pixels
        levels = np.rint(images.clip(0, 1) * 255).astype(np.uint8)
        stored = levels if np.array_equal(as_pictures(levels), images) else images
        originals = batch.originals if self._keeps_sources else None
        source = replace(batch, pixels=np.empty((len(batch), 0)), originals=originals, features={})
        try:
            with self._lock:
                if self._file is None:
                    self._file = TemporaryFile()  # noqa: SIM115
                    finalize(self, self._file.raw.close)
                offset = self._file.seek(0, 2)
                self._file.write(stored.tobytes())
                self._file.flush()
                part = _Part(self._count, offset, stored.shape[1:], stored.dtype, source)
                self._parts.append(part)
                self._count += len(images)
        except OSError as error:
            raise InputError(
                f"Cannot keep the pictures in {gettempdir()}: {error.strerror}. Free some space "
                "there, or use `patchlens predict`, which keeps none."
            ) from error

    def __getitem__(self, index: int) -> Batch:
        """Exactly the picture that was added, as a batch of one."""
        with self._lock:
            part = self._parts[bisect_right(self._parts, index, key=lambda each: each.first) - 1]
            size = prod(part.shape) * part.dtype.itemsize
            self._file.seek(part.offset + size * (index - part.first))
            data = self._file.read(size)
        stack = as_pictures(np.frombuffer(data, part.dtype).reshape(1, *part.shape))
        return replace(part.source[index - part.first], pixels=stack)
