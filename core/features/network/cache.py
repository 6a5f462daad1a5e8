"""Feature maps by the content of their picture, in memory and on disk, each within a bound.

An entry on disk is one file: raw numbers, then the SHA-256 of its key and of those numbers. One
that is damaged or half written is computed again, so processes need no lock.
The disk is a convenience: where it is full or read-only, the work goes on without it.

The diskcache library would not do. It unpickles what it reads, so whoever can write to a shared
cache folder could run code, and it does not notice a damaged entry.
"""

import os
from collections import OrderedDict
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from threading import Lock

FOLDER_VARIABLE = "PATCHLENS_CACHE"
SUFFIX = ".features"
DIGEST_SIZE = sha256().digest_size


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    named = os.environ.get(FOLDER_VARIABLE)
    return Path(named).expanduser() if named else user_cache_path("patchlens", appauthor=False)


class FeatureCache:
    """Bytes by hexadecimal keys. The least recently used go first. Threads may share it."""

    def __init__(self, memory_bytes: int = 200_000_000, disk_bytes: int = 2_000_000_000) -> None:
        self.memory_bytes, self.disk_bytes = memory_bytes, disk_bytes
        self._memory: OrderedDict[str, bytes] = OrderedDict()
        self._held = 0
        self._room = 0  # bytes that may be written before the folder is measured again
        self._lock = Lock()

    def get(self, key: str) -> bytes | None:
        with self._lock:
            if key in self._memory:
                self._memory.move_to_end(key)
                return self._memory[key]
        path = cache_folder() / (key + SUFFIX)
        try:
            content = path.read_bytes()
        except OSError:
            return None
        numbers = content[:-DIGEST_SIZE]
        if content[-DIGEST_SIZE:] != _digest(key, numbers):
            return None
        with suppress(OSError):
            os.utime(path)
        self._remember(key, numbers)
        return numbers

    def put(self, key: str, numbers: bytes) -> None:
        self._remember(key, numbers)
        path = cache_folder() / (key + SUFFIX)
        with suppress(OSError):
            # Features tell much about their pictures, so other users may not read them.
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            self._make_room(len(numbers) + DIGEST_SIZE)
            path.touch(0o600)
            path.write_bytes(numbers + _digest(key, numbers))

    def disk_usage(self) -> int:
        """In bytes."""
        return sum(size for _, size, _ in _entries())

    def clear(self) -> None:
        """Forget every entry. Other files in the folder stay."""
        with self._lock:
            self._memory.clear()
            self._held = 0
        for *_, path in _entries():
            path.unlink(missing_ok=True)

    def _remember(self, key: str, numbers: bytes) -> None:
        with self._lock:
            self._held += 0 if key in self._memory else len(numbers)
            self._memory[key] = numbers
            while self._held > self.memory_bytes:
                self._held -= len(self._memory.popitem(last=False)[1])

    def _make_room(self, size: int) -> None:
        with self._lock:
            if self._room < size:
                # Listing the folder is slow, so room is made for many entries at once.
                self._room = max(self.disk_bytes // 20, size)
                total = self._room
                for _, held, path in sorted(_entries(), reverse=True):
                    total += held
                    if total > self.disk_bytes:
                        path.unlink(missing_ok=True)
            self._room -= size


def _digest(key: str, numbers: bytes) -> bytes:
    return sha256(key.encode() + numbers).digest()


def _entries() -> list[tuple[int, int, Path]]:
    """The time of last use, the size and the path of each entry on disk."""
    entries = []
    for path in cache_folder().glob("*" + SUFFIX):
        with suppress(FileNotFoundError):  # another process has just removed it
            status = path.stat()
            entries.append((status.st_mtime_ns, status.st_size, path))
    return entries


CACHE = FeatureCache()
