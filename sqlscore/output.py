"""Files that are written whole or not at all."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlscore.errors import SqlscoreError

StrPath = str | os.PathLike[str]


def check_output(path: StrPath, inputs: Iterable[StrPath] = ()) -> Path:
    """Refuse a destination that cannot be written, or that is one of the inputs under any name."""
    path = Path(path).expanduser()
    if not path.parent.is_dir():
        raise SqlscoreError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    if path.exists():
        if not path.is_file():
            raise SqlscoreError(f"Cannot write {path}: it is a folder or a device. Name a file.")
        if any(Path(source).exists() and path.samefile(source) for source in inputs):
            raise SqlscoreError(f"{path} is an input of this command and would be overwritten. Choose another name.")
    return path


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yield a hidden path beside `path`, which takes its place only if the block finishes."""
    final = check_output(path).resolve()
    partial = final.with_name(f".{final.name[:50]}.{os.urandom(4).hex()}.partial")
    try:
        partial.touch()
        if final.exists():
            shutil.copymode(final, partial)
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(final)
    except OSError as error:
        raise SqlscoreError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: StrPath, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")
