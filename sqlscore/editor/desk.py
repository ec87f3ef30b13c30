"""A workbench on a card's file: what is saved, what is not, and what others have changed."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from sqlscore.card.model import Card, checked_card
from sqlscore.card.storage import load
from sqlscore.editor.drafts import Draft, read_draft, write_draft
from sqlscore.editor.files import beside, digest, keep_copy
from sqlscore.errors import SqlscoreError, SqlscoreWarning
from sqlscore.formats.settings_file import to_config
from sqlscore.workbench import Workbench


class Conflict(SqlscoreError):
    """Going on would overwrite what someone else has done."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class Desk:
    def __init__(self, path: Path, config: Path, open_bench: Callable[[Card], Workbench]) -> None:
        self.path, self.config, self.draft_path = path, config, beside(path, "edits")
        self.revision, self._open_bench = 0, open_bench
        self._overview: dict[str, Any] | None = None
        try:
            self._open(read_draft(self.draft_path))
        except SqlscoreError as error:
            if not self.draft_path.exists():
                raise
            advice = f"The unsaved edits in {self.draft_path} were not restored. To start without them, delete it."
            raise SqlscoreError(f"{error} {advice}") from error

    def _open(self, draft: Draft | None) -> None:
        digests = digest(self.path), digest(self.config)  # first, so that a change during the reading is noticed
        card = checked_card(draft.card, f"{self.draft_path} is damaged") if draft else load(self.path)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", SqlscoreWarning)
            bench = self._open_bench(card)
            is_repeated = bench.card.fingerprint == card.fingerprint
            if draft:
                bench.restore(draft.edits)
        said = dict.fromkeys(str(each.message) for each in caught if each.category is SqlscoreWarning)
        self._cautions = [text for text in said if text not in (*card.warnings, *bench.card.warnings)]
        self._notes = ["The unsaved edits of the last run are restored."] if draft else []
        self._is_repeated = is_repeated
        # Settings that were written by hand, or for another card, are not this editor's to replace.
        is_own = digests[1] and self.config.read_bytes() == to_config(card).encode()
        self._digests = draft.digests if draft else (digests[0], digests[1] if is_own else None)
        self.bench, self.saved_card, self._saved_edits = bench, card, draft.saved if draft else []
        self._edits: list[Any] = bench.edits()["edits"]

    @property
    def changed(self) -> list[Path]:
        """The files that hold something which this editor has not seen."""
        known = zip((self.path, self.config), self._digests, strict=True)
        return [path for path, seen in known if digest(path) not in (seen, None)]

    @property
    def has_unsaved_edits(self) -> bool:
        return self._edits[: len(self.bench.history)] != self._saved_edits

    def check_revision(self, seen: int) -> None:
        if seen != self.revision:
            raise Conflict("stale", "The card was changed in another tab, so nothing was done. This page now shows it.")

    def record(self) -> None:
        """Follow a change of the workbench."""
        stored = self.bench.edits()
        self.revision, self._overview, self._edits = self.revision + 1, None, stored["edits"]
        draft = Draft(msgspec.to_builtins(self.saved_card), self._digests, stored, self._saved_edits)
        try:
            write_draft(self.draft_path, draft if self.has_unsaved_edits else None)
            self._notes = []
        except (SqlscoreError, OSError) as error:
            self._notes = [f"Your edits would not outlive the editor, so save them soon. {error}"]

    def save(self, replace: bool) -> str:
        if (changed := self.changed) and not replace:
            names = " and ".join(path.name for path in changed)
            raise Conflict("changed", f"Saving would overwrite what was written to {names} outside this editor.")
        if not self._is_repeated and self.path.exists():
            if not replace:
                cause = "It was fitted on other rows, calibrated or imported"
                raise Conflict("changed", f"These rows do not give the card in {self.path.name} again. {cause}.")
            changed = [*dict.fromkeys([self.path, *changed])]
        copies = [keep_copy(path).name for path in changed]
        self.bench.save(self.path, self.config)
        self._cautions, self._is_repeated = [], True
        self.saved_card, self._saved_edits = self.bench.card, self._edits[: len(self.bench.history)]
        self._digests = digest(self.path), digest(self.config)
        self.record()
        kept = f" What was there is kept as {' and '.join(copies)}." if copies else ""
        return f"Saved {self.path.name} and {self.config.name}.{kept}"

    def reopen(self) -> None:
        old = self.bench
        self._open(None)
        old.close()
        self.record()

    def state(self, name: str | None) -> dict[str, Any]:
        """Return all that the page shows, with the column of this name or else the strongest feature."""
        view = self._overview = self._overview or self.bench.view(marginal=False)
        strongest = max(view["columns"], key=lambda each: (each["in_card"], each["iv"] or 0))
        entry = next((each for each in view["columns"] if each["name"] == name), strongest)
        saved = len(self._saved_edits)
        return view | {
            # A column that was not binned may identify a borrower, so none of its values is sent.
            "column": entry | ({"bins": None} if entry["iv"] is None else self.bench.classing(entry["name"])),
            "file": self.path.name,
            "unsaved": self.has_unsaved_edits or self.bench.card.fingerprint != self.saved_card.fingerprint,
            "saved_position": saved if self._edits[:saved] == self._saved_edits else None,
            "notes": [*self._cautions, *self._notes],
            **self.pulse(),
        }

    def marginal_ivs(self) -> dict[str, Any]:
        pairs = [(each["name"], each["marginal_iv"]) for each in self.bench.view()["columns"]]
        return {"revision": self.revision, "columns": pairs}

    def pulse(self) -> dict[str, Any]:
        return {"revision": self.revision, "card_changed": self.path in self.changed}
