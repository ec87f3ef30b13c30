"""CSV files: where the table starts, and a plain copy of any file that DuckDB could misread."""

import csv
import gzip
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

from sqlscore import limits
from sqlscore.errors import SqlscoreError, listing
from sqlscore.sources.base import check_width
from sqlscore.sources.files.locating import is_gzip

SEPARATORS = ",;\t|"
_HEAD_CHARACTERS = 2**18
_HEAD_ROWS = 200
ENCODING_ADVICE = "Name its encoding with --encoding, such as cp1252, gbk or utf-16."


@dataclass(frozen=True)
class DelimitedFile:
    """A UTF-8 file with one header line and rows of equal width."""

    path: Path
    separator: str
    header: list[str]
    used: int
    """How many columns are left without the empty ones at the end."""


def open_delimited(path: Path, encoding: str | None, copy: Path) -> DelimitedFile:
    with opened(path, encoding) as file:
        lines = file.readlines(_HEAD_CHARACTERS)
    separator = _separator(lines)
    head = _head(lines, separator)
    start, used = find_header(head, str(path))
    is_plain = (
        not encoding
        and start == 0
        and len({line[len(line.rstrip("\r\n")) :] for line in lines} - {""}) <= 1
        and not re.search("[\r\n]", "".join(head[0]))
        and not any(line.isspace() and line.strip("\r\n") for line in lines)
        and {len(row) for row in head if row} == {len(head[0])}
    )
    if is_plain:
        with opened(path, encoding) as file:
            while is_gzip(path) and file.buffer.read(2**20):
                pass  # DuckDB does not check the checksum at the end of a gzip file
        return DelimitedFile(path, separator, head[0], used)
    with opened(path, encoding) as file:
        rows = csv.reader(file, delimiter=separator, strict=True)
        return write_plain(rows, start, used, separator, copy, str(path))


def read_small(path: Path, encoding: str | None) -> tuple[list[list[str]], str]:
    """Return all rows of a file, and its separator."""
    with opened(path, encoding) as file:
        lines = file.readlines(limits.DOCUMENT_BYTES)
        if file.read(1):
            raise SqlscoreError(f"{path} holds more than the limit of {limits.DOCUMENT_BYTES >> 20} MB.")
        separator = _separator(lines)
        return list(csv.reader(lines, delimiter=separator)), separator


@contextmanager
def opened(path: Path, encoding: str | None) -> Iterator[TextIO]:
    try:
        with (gzip.open if is_gzip(path) else open)(path, "rt", encoding=encoding or "utf-8-sig", newline="") as file:
            yield file
    except UnicodeError:
        raise SqlscoreError(f"{path} is not {encoding or 'UTF-8'} text. {ENCODING_ADVICE}") from None
    except LookupError:
        raise SqlscoreError(f"--encoding {encoding} is not a known encoding. Try cp1252, gbk or utf-16.") from None
    except (OSError, EOFError, zlib.error, csv.Error) as error:
        raise SqlscoreError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


def _separator(lines: list[str]) -> str:
    return max(SEPARATORS, key=lambda candidate: _evenness(_head(lines, candidate)))


def _head(lines: list[str], separator: str) -> list[list[str]]:
    csv.field_size_limit(2**24)
    return list(islice(csv.reader(lines, delimiter=separator), _HEAD_ROWS))


def _evenness(rows: list[list[str]]) -> tuple[int, int]:
    """The separator is the one that splits the most rows into the same number of cells."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width, count = max(widths.items(), key=lambda item: (item[1], item[0]), default=(1, 0))
    return (count, width) if 2 * count >= sum(map(bool, rows)) or count > 2 else (0, 0)


def find_header(head: list[list[str]], name: str) -> tuple[int, int]:
    """Return the header's index, below any title rows, and the number of columns in use."""
    if any("\0" in cell for row in head[:1] for cell in row):
        raise SqlscoreError(f"{name} is not UTF-8 text. {ENCODING_ADVICE}")
    filled = [[index for index, cell in enumerate(row) if cell.strip()] for row in head]
    if not any(filled):
        raise SqlscoreError(f"{name} is empty.")
    most = max(map(len, filled))
    start = next(index for index, cells in enumerate(filled) if 2 * len(cells) > most or (index == 0 and cells == [1]))
    used = max(cells[-1] for cells in filled[start:] if cells) + 1
    check_width(used, name)
    return start, min(used, len(head[start]))


def write_plain(
    rows: Iterable[list[str]], start: int, used: int, separator: str, copy: Path, name: str
) -> DelimitedFile:
    numbered = islice(enumerate(rows, 1), start, None)
    header = [" ".join(cell.lstrip("\ufeff").splitlines()) for cell in next(numbered)[1]]
    with copy.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=separator, lineterminator="\r\n")
        writer.writerow(header[:used])
        for number, row in numbered:
            if used > 1 and not any(map(str.strip, row)):
                continue
            if (len(row) < used and used > 1) or any(map(str.strip, row[used:])):
                raise SqlscoreError(f"{name}, line {number}: the row has {len(row)} cells and the header {used}.")
            writer.writerow(row[:used] or [""])
    return DelimitedFile(copy, separator, header[:used], used)


def explain_error(error: str, names: dict[str, str]) -> SqlscoreError | None:
    """Reword DuckDB's complaints about a CSV file, whose advice names options that sqlscore does not have."""
    file = re.search(r"^  file = (.*)$", error, re.MULTILINE)
    line = re.search(r"CSV Error on Line: (\d+)", error)
    name = names.get(file[1]) if file else listing(names.values(), 3) if line else None
    if not name:
        return None
    location = name + (f", line {line[1]}" if line else "")
    if "Invalid unicode" in error:
        return SqlscoreError(f"{location} is not UTF-8 text. {ENCODING_ADVICE}")
    if widths := re.search(r"Expected Number of Columns: (\d+) Found: (\d+)", error):
        found = widths[2] if int(widths[2]) < int(widths[1]) else f"more than {widths[1]}"
        return SqlscoreError(f"{location}: the row has {found} cells and the header {widths[1]}.")
    if "unterminated quote" in error:
        return SqlscoreError(f"{location}: a quotation mark is not closed.")
    if "invalid state" in error:
        return SqlscoreError(
            f"{location} mixes kinds of line ending or has stray quotation marks. Save it again as CSV."
        )
    return None
