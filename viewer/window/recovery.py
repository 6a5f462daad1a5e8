"""A copy of unsaved work that outlasts a crash."""

import secrets
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from threading import Lock

from PyQt6.QtCore import QLockFile, QSettings

from patchlens.core.data.demos.sets import PREFIX as DEMO
from patchlens.core.errors import InputError
from patchlens.core.progress import checkpoint
from patchlens.core.storage.archive import Format, reading_archive, write_archive
from patchlens.core.storage.codec import from_json, to_json
from patchlens.core.storage.upgrades import upgrade
from patchlens.core.storage.upgrades.projects import STEPS
from patchlens.core.study.project import Project
from patchlens.core.study.study import Study
from patchlens.viewer.window.open_project import Notice
from patchlens.viewer.window.session import Session

RECOVERY = Format("recovery", len(STEPS))  # its first format held a project of format 2
SUFFIX = ".recovery"


@dataclass(frozen=True)
class Work:
    """A project, with the file that it belongs in and that file's checksum when it was read."""

    project: Project
    file: str | None = None
    checksum: str | None = None


class RecoveryFile:
    """Its window holds a lock on it, so a file that can be locked was left by a crash."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = QLockFile(str(path.with_suffix(".lock")))
        self._lock.setStaleLockTime(0)  # stale once its process has gone, and never by age

    def lock(self) -> bool:
        return self._lock.isLocked() or self._lock.tryLock(0)

    def unlock(self) -> None:
        self._lock.unlock()

    def read(self) -> Work:
        with reading_archive(self.path, RECOVERY) as (content, version, _):
            project = content.get("project") if isinstance(content, dict) else None
            upgrade(project, version + 1, STEPS)
            return from_json(Work, content)

    def write(self, work: Work) -> None:
        with suppress(OSError):  # writing will fail too, and say why
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.lock()
        write_archive(self.path, RECOVERY, to_json(work))

    def delete(self) -> None:
        with suppress(OSError):
            self.path.unlink()
        self.unlock()


class Autosave:
    """Keeps one window's recovery file up to date, off the window's thread."""

    def __init__(self, session: Session) -> None:
        self._session, self._lane = session, session.jobs.lane()
        self._file = RecoveryFile(recovery_folder() / f"{secrets.token_hex(8)}{SUFFIX}")
        self._writing, self._has_failed = Lock(), False
        self.cancelled = self._lane.cancelled

    def keep(self, work: Work) -> None:
        write = partial(self._write, self._session.study, work)
        self._lane.replace("Keeping a recovery copy", write, lambda _: None, self._on_failed)

    def clear(self) -> None:
        self._lane.stop()
        with self._writing:
            self._file.delete()

    def adopt(self, file: RecoveryFile) -> None:
        """Go on in a file that was restored, so that the work is never without a copy."""
        self.clear()
        self._file = file

    def _write(self, study: Study, work: Work) -> None:
        project = study.snapshot(work.project)
        if not project.source.startswith(DEMO):
            project = replace(project, source=str(Path(project.source).absolute()))
        with self._writing:
            checkpoint()  # `clear` may have come first
            self._file.write(replace(work, project=project))

    def _on_failed(self, error: InputError) -> None:
        if not self._has_failed:
            text = f"Your work would not survive a crash, so save it often. {error}"
            self._session.noticed.emit(Notice(text, is_error=True, stays=True))
        self._has_failed = True


def recovery_folder() -> Path:
    """Beside the settings. Asked for as an INI file, these have a folder on every system."""
    settings = QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "patchlens", "app")
    return Path(settings.fileName()).with_name("recovery")


def left_by_crashes() -> list[RecoveryFile]:
    """The newest first. Each is locked for the caller."""
    files = map(RecoveryFile, recovery_folder().glob(f"*{SUFFIX}"))
    left = [file for file in files if file.lock() and file.path.exists()]
    return sorted(left, key=lambda file: -file.path.stat().st_mtime)
