"""Commands that only read a card."""

import sys

import click

import sqlscore


@click.command("show")
@click.argument("card")
@click.option("--format", type=click.Choice(["table", "csv"]), default="table", help="csv gives one row per rule.")
def show_command(card: str, format: str) -> None:
    """Print a card's points table.

    \b
    sqlscore show card.json --format csv > points.csv
    """
    from sqlscore.card.table import to_csv
    from sqlscore.cli.summaries import print_card

    if format == "csv":
        sys.stdout.write(to_csv(sqlscore.load(card)))
    else:
        print_card(sqlscore.load(card))
