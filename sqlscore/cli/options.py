"""Options that several commands share."""

import csv
from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def together(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def names(*declarations: str, help: str) -> Callable[[Command], Command]:
    """An option that takes column names. One with a comma in it is quoted, as in a CSV file."""

    def split(ctx: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> list[str] | None:
        cells = (cell for text in texts for row in csv.reader(text.splitlines(), skipinitialspace=True) for cell in row)
        return [cell for cell in cells if cell] if texts else None

    return click.option(*declarations, metavar="A,B", multiple=True, callback=split, help=help)


source_options = together(
    click.option("--where", metavar="CONDITION", help="Use only the rows that meet this SQL condition."),
    click.option("--encoding", metavar="NAME", help="The encoding of a text file, if it is not UTF-8."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, if a file leaves it in doubt."),
    click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="Whether day or month comes first."),
    click.option("--threads", type=click.IntRange(1, 1024), metavar="N", help="DuckDB's threads."),
    click.option("--memory-limit", metavar="SIZE", help="DuckDB's memory, such as 2GB. Beyond it, it uses the disk."),
)

outcome_window = together(
    click.option(
        "--outcome-window", metavar="LENGTH", help="Younger rows have no outcome yet: '12 months', '90 days'."
    ),
    click.option("--as-of", metavar="DATE", help="The day on which outcomes were read, if not today: 2025-06-30."),
)

added_columns = together(
    click.option("--points", is_flag=True, help="Add each feature's points."),
    click.option("--reasons", type=int, default=0, metavar="N", help="Add the N main reasons for lost points."),
    click.option("--woe", is_flag=True, help="Add each feature's weight of evidence."),
    click.option("--prefix", default="", help="Put this before the name of each added column."),
)
