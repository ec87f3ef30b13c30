"""Unsaved edits, kept beside the card so that they outlive the server."""

import json
from pathlib import Path
from typing import Any

import msgspec

from sqlscore.output import write_text
from sqlscore.records import Record, converted, read_document


class Draft(Record, frozen=True):
    card: dict[str, Any]
    """The card as it was last opened or saved. The file may hold another by now."""
    digests: tuple[str | None, str | None]
    """The content of the card's file and of the settings' file at that time."""
    edits: dict[str, Any]
    saved: list[Any]
    """The edits that the card holds."""


def read_draft(path: Path) -> Draft | None:
    if not path.exists():
        return None
    return converted(read_document(path, "file of unsaved edits", json.loads), Draft, f"{path} is damaged")


def write_draft(path: Path, draft: Draft | None) -> None:
    if draft is None:
        path.unlink(missing_ok=True)
    else:
        write_text(path, msgspec.json.encode(draft).decode(), "card")  # it starts with one, and is taken for one
