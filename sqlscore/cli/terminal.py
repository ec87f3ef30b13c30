"""Notices, progress and tables."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import click

from sqlscore import progress


def printable(text: str) -> str:
    """Keep a user's text from steering the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def notice(text: str) -> None:
    print(printable(text), file=sys.stderr)


def fail_if(failed: object) -> None:
    """Set the exit status to 1 before any output, so that a closed pipe cannot hide it."""
    click.get_current_context().meta["status"] = int(bool(failed))


def say(text: str = "") -> None:
    print(printable(text))


@contextmanager
def logging_statements() -> Iterator[None]:
    import logging

    class Notices(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            notice(self.format(record))

    logger, handler = logging.getLogger("sqlscore"), Notices()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Show the current step on a terminal, and leave no trace of it."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner

    spinner = Spinner("dots")
    current: list[tuple[str, progress.Percent | None]] = [("Starting", None)]

    def render() -> Spinner:
        description, percent = current[0]
        done = percent() if percent else -1
        spinner.update(text=f"{description} {done:.0f}%" if 0 < done < 100 else description)
        return spinner

    token = progress.listener.set(lambda description, percent: current.__setitem__(0, (description, percent)))
    try:
        with Live(get_renderable=render, console=Console(stderr=True), transient=True, redirect_stdout=False):
            yield
    finally:
        progress.listener.reset(token)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str] | None]) -> None:
    """A header that starts with `>` is aligned right, and a row that is None is a gap."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in headers:
        is_number = header.startswith(">")
        table.add_column(
            Text(header.lstrip(">")), justify="right" if is_number else "left", overflow="fold", no_wrap=is_number
        )
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row or ()))
    console = Console(width=None if sys.stdout.isatty() else 160)
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def figure(value: float | None, form: str) -> str:
    return "" if value is None or value != value else format(value, form)
