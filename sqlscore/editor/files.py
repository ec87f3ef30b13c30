"""The files that an editor owns, and noticing that someone else has written one."""

import hashlib
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlscore.errors import SqlscoreError


def digest(path: Path) -> str | None:
    """Name a file's content. A file that is gone has none."""
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None


def beside(card: Path, suffix: str) -> Path:
    final = card.resolve()
    return final.with_name(f".{final.name}.{suffix}")


def keep_copy(path: Path) -> Path:
    """Copy a file that is about to be replaced, under a name that only the same content can have."""
    return Path(shutil.copy(path, path.with_name(f"{path.stem}.{(digest(path) or '')[:8]}{path.suffix}")))


@contextmanager
def sole_editor(card: Path) -> Iterator[None]:
    """Two editors of a card would share its unsaved edits. SQLite's lock is portable, and ends with its process."""
    path = beside(card, "lock")
    try:
        lock = sqlite3.connect(path, timeout=0)
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise SqlscoreError(f"Another editor has {card} open. Use its page, or stop it first.") from None
        raise SqlscoreError(f"Cannot keep unsaved edits in the folder of {card}: {error}.") from None
    try:
        with closing(lock):
            yield
    finally:
        path.unlink(missing_ok=True)
