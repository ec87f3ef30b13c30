"""Several files as one table. Their columns are matched by name, and no value is rounded to fit another file."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from sqlscore.errors import SqlscoreError, listing
from sqlscore.sql.core import nodes
from sqlscore.sql.core.nodes import Node
from sqlscore.sql.core.relation import NUMBERS, Column, name_key

FileColumns = dict[tuple[str, int], Column]


def align(
    files: Sequence[Path], columns: Sequence[Sequence[Column]], folders: Sequence[Mapping[str, str | None]]
) -> tuple[list[Column], list[dict[str, Node]]]:
    """Return the table's columns, and for each file the values to select for them."""
    layouts = [_layout(*pair) for pair in zip(columns, folders, strict=True)]
    first = layouts[0]
    for file, layout in zip(files, layouts, strict=True):
        if odd := [(first.get(key) or layout[key]).name for key in sorted(first.keys() ^ layout.keys())]:
            raise SqlscoreError(
                f"{files[0]} and {file} have different columns: only one has {listing(map(repr, odd))}."
            )
    common: list[Column] = []
    values: list[dict[str, Node]] = [{} for _ in files]
    for index, key in enumerate(first):
        column, selected = _unified(files, [layout[key] for layout in layouts])
        common.append(replace(column, sql=nodes.column(f"c{index}")))
        for of_file, value in zip(values, selected, strict=True):
            of_file[f"c{index}"] = value
    return common, values


def _layout(columns: Sequence[Column], folder: Mapping[str, str | None]) -> FileColumns:
    """Key a file's columns by name and repetition. A `name=value` folder adds a column unless the file has it."""
    layout: FileColumns = {}
    repeats: Counter[str] = Counter()
    for column in columns:
        key = name_key(column.name)
        layout[key, repeats[key]] = column
        repeats[key] += 1
    for name, value in folder.items():
        layout.setdefault((name_key(name), 0), Column(name, nodes.cast(value, "TEXT"), "cell", "text"))
    return layout


def _unified(files: Sequence[Path], versions: Sequence[Column]) -> tuple[Column, list[Node]]:
    typed = [version for version in versions if version.storage != "null"] or versions
    storages = {version.storage for version in typed}
    if len(storages) == 1 and (storages != {"other"} or len({version.type_name for version in typed}) == 1):
        return typed[0], [version.sql for version in versions]
    if storages <= {*NUMBERS}:
        return replace(typed[0], storage="double"), [version.double for version in versions]
    if "cell" in storages:
        return replace(typed[0], storage="cell"), [nodes.cast(version.sql, "TEXT") for version in versions]
    types = {version.type_name: file for file, version in zip(files, versions, strict=True)}
    found = listing(f"{type_name} in {file}" for type_name, file in types.items())
    raise SqlscoreError(f"The column {typed[0].name!r} has different types: {found}.")
