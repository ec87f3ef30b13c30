"""A dbt project on disk. Each file that sqlscore writes says so in its first line, with a checksum of the rest."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import yaml

from sqlscore.errors import SqlscoreError, listing
from sqlscore.formats.dbt.models import LOG_CONFIG
from sqlscore.output import StrPath, replacing
from sqlscore.records import read_document

Kind = Literal["model", "macro", "test"]
Files = Mapping[Kind, Mapping[str, str]]
"""For each kind, the text of each file by its name."""

_KINDS: tuple[Kind, ...] = ("model", "macro", "test")
_MARK = re.compile(r"Written by sqlscore for (\w+) as (\S+), checksum (\w+)")


@dataclass(frozen=True)
class Changes:
    """What was done, or with `check` what would be."""

    written: list[Path]
    removed: list[Path]
    unchanged: list[Path]
    edited: list[Path]
    """Those of the written and removed files that a person had changed."""
    kept: dict[str, Any] = field(default_factory=dict)
    """The options that were left out, and keep the values that the files had."""

    @property
    def up_to_date(self) -> bool:
        return not (self.written or self.removed)


class Project:
    """The files of one scorecard within a project."""

    def __init__(self, folder: StrPath, name: str) -> None:
        self.name = name
        root = Path(folder).expanduser()
        self._file = root if root.name == "dbt_project.yml" else root / "dbt_project.yml"
        if not self._file.is_file():
            raise SqlscoreError(f"{root} has no dbt_project.yml. Give --project the folder of a dbt project.")
        settings = read_document(self._file, "dbt project file", _parse)
        if not isinstance(settings, dict) or "name" not in settings:
            raise SqlscoreError(f"{self._file} is not a dbt project file: it gives the project no name.")
        self._paths = {kind: self._folders(settings, kind) for kind in _KINDS}

    def _folders(self, settings: Mapping[str, Any], kind: Kind) -> list[Path]:
        paths = settings.get(f"{kind}-paths")
        paths = [f"{kind}s"] if paths is None else paths
        if not (isinstance(paths, list) and paths and all(isinstance(p, str) and p and "{" not in p for p in paths)):
            raise SqlscoreError(
                f"{kind}-paths in {self._file} must be a list of folders with no Jinja, such as ['{kind}s'], "
                f"not {paths!r}."
            )
        return [self._file.parent / path for path in paths]

    def own_files(self) -> dict[str, str]:
        """Return the text of each file that sqlscore wrote for this scorecard, by its name."""
        return {path.name: text for kind in _KINDS for path in self._existing(kind) if (text := self._own_text(path))}

    def update(self, files: Files, check: bool, force: bool) -> Changes:
        """Nothing is touched unless everything may be."""
        wanted: dict[Path, str] = {}
        found: dict[Path, str] = {}
        foreign: list[Path] = []
        for kind in _KINDS:
            existing = list(self._existing(kind))
            ours = {path: text for path in existing if (text := self._own_text(path))}
            # The team may have moved the files.
            home = next((path.parent for path in ours), self._paths[kind][0] / self.name)
            paths = {path.name: path for path in reversed(ours)}
            wanted |= {paths.get(file, home / file): self._marked(file, text) for file, text in files[kind].items()}
            found |= ours
            # Two models or tests of one name would stop dbt, wherever they are.
            nodes = {file.lower() for file in files[kind] if file.endswith(".sql") and kind != "macro"}
            foreign += [path for path in existing if path.name.lower() in nodes]
        foreign += [path for path in wanted if path.exists() or path.is_symlink()]
        if foreign := [path for path in dict.fromkeys(foreign) if path not in found]:
            raise SqlscoreError(
                f"sqlscore did not write {listing(foreign)}, and will not replace it. Move it, or change --name."
            )

        written = [path for path, text in wanted.items() if found.get(path) != text]
        removed = [path for path in found if path not in wanted]
        edited = [path for path, text in found.items() if text != self._marked(path.name, text.partition("\n")[2])]
        if not check:
            _refuse_losses(found, wanted, [] if force else edited)
            _apply({path: wanted[path] for path in written}, removed)
        return Changes(written, removed, [path for path in wanted if path not in written], edited)

    def _existing(self, kind: Kind) -> Iterator[Path]:
        """Macro and test paths may lie within another kind's, and a file belongs to the innermost."""
        others = [path for other in _KINDS if other != kind for path in self._paths[other]]
        for folder in self._paths[kind]:
            inner = [other for other in others if other != folder and other.is_relative_to(folder)]
            for path in sorted(folder.rglob("*")):
                if path.suffix in (".sql", ".yml") and path.is_file() and not any(map(path.is_relative_to, inner)):
                    yield path

    def _own_text(self, path: Path) -> str | None:
        """A copy under another name is the team's own. Git may have changed the line endings."""
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        mark = _MARK.search(text)
        return text if mark and mark.group(1, 2) == (self.name, path.name) else None

    def _marked(self, file: str, text: str) -> str:
        checksum = hashlib.sha256(text.encode()).hexdigest()[:12]
        comment = "#" if file.endswith(".yml") else "--"
        return f"{comment} Written by sqlscore for {self.name} as {file}, checksum {checksum}.\n{text}"


def _parse(text: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from error


def _refuse_losses(found: Mapping[Path, str], wanted: Mapping[Path, str], edited: list[Path]) -> None:
    for path, text in found.items():
        if LOG_CONFIG in text and LOG_CONFIG not in wanted.get(path, LOG_CONFIG):
            raise SqlscoreError(
                f"{path} is a decision log, which dbt would erase if it became anything else. "
                "Leave --materialize out. To end the log, copy its table and then delete this file."
            )
    if edited:
        raise SqlscoreError(
            f"Someone has edited {listing(edited)}. Move the change into the card or dbt_project.yml, "
            "and discard it here with --force."
        )


def _apply(texts: Mapping[Path, str], removed: list[Path]) -> None:
    """Every file is ready before the first takes its place."""
    try:
        for path in texts:
            path.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as files:
            for path, text in texts.items():
                files.enter_context(replacing(path)).write_text(text, encoding="utf-8", newline="")
        for path in removed:
            path.unlink()
    except OSError as error:
        raise SqlscoreError(f"Cannot change {error.filename}: {error.strerror}.") from error
