"""The command that opens a card in the browser."""

from typing import Any

import click

import sqlscore
from sqlscore.cli.options import source_options


@click.command("edit")
@click.argument("card")
@click.argument("source")
@click.option("--config", metavar="FILE", help="Where Save writes the settings. build.toml beside the card by default.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Any free port by default.")
@click.option("--browser/--no-browser", default=True, help="Open the page, or only print its address.")
@source_options
def edit_command(card: str, source: str, **options: Any) -> None:
    """Edit a card's bins in the browser, and see it refit at once.

    \b
    sqlscore edit card.json loans.csv
    """
    sqlscore.edit(card, source, **options)
