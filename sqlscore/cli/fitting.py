"""Commands that fit."""

from typing import Any

import click

import sqlscore
from sqlscore.cli.options import names, outcome_window, source_options
from sqlscore.cli.terminal import notice, showing_progress


@click.command("fit")
@click.argument("source")
@click.option("--target", metavar="COL", help="The outcome. In a 0/1 or boolean column, 1 is bad.")
@click.option("--bad", multiple=True, metavar="VALUE", help="A target value that means bad. Repeat it for more.")
@click.option("--good", multiple=True, metavar="VALUE", help="A target value that means good. Repeat it for more.")
@click.option("-o", "--output", required=True, metavar="FILE", help="Where to save the card.")
@names("--features", help="Consider only these columns, even if named for a protected trait or suspiciously strong.")
@names("--exclude", help="Never use these columns.")
@names("--categorical", help="Treat these columns as codes, although they hold numbers.")
@names("--numeric", help="Treat these columns as quantities, although they look like codes or text.")
@click.option("--weight", metavar="COL", help="Row weights.")
@click.option("--frequency-weights", is_flag=True, default=None, help="A weight of 3 stands for three real rows.")
@click.option("--date", metavar="COL", help="The date of each application.")
@click.option("--key", metavar="COL", help="The column that identifies a row.")
@outcome_window
@click.option("--monotone", is_flag=True, default=None, help="Forbid peaks and valleys in the bad rate.")
@click.option("--regression-rows", type=int, metavar="N", help="Past N rows, the regression uses a sample.")
@click.option("--config", metavar="FILE", help="A TOML file of settings. Options win over it.")
@source_options
def fit_command(source: str, output: str, bad: tuple[str, ...], good: tuple[str, ...], **options: Any) -> None:
    """Fit a scorecard.

    \b
    sqlscore fit loans.csv --target status --bad default -o card.json
    """
    from sqlscore.cli.summaries import print_fit

    with showing_progress():
        card = sqlscore.fit(source, bad=bad or None, good=good or None, output=output, **options)
    print_fit(card)
    notice(f"Saved the card {card.fingerprint} to {output}.")
