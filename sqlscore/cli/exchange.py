"""Commands that bring cards in, send them out, align them and compare them."""

import json
from typing import Any

import click

import sqlscore
from sqlscore.cli.options import names, optional_card, outcome_options, source_options, text_options, watch_options
from sqlscore.cli.terminal import figure, notice, print_table, say, showing_progress
from sqlscore.errors import plural

_SCALE = "bank, consumer, card, or a base score, odds and PDO such as 600,50,20"


@click.command("import")
@click.argument("file")
@click.option("-o", "--output", required=True, metavar="FILE", help="Where to save the card.")
@click.option("--scale", metavar="SCALE", help=f"What the scores mean: {_SCALE}.")
@names("--categorical", help="These features' labels are text, although they look like numbers or ranges.")
@click.option("--split", metavar="SEP", help="What separates several categories in one label, or none.")
@text_options
def import_command(file: str, output: str, **options: Any) -> None:
    """Make a card of a points table or a PMML scorecard.

    \b
    sqlscore import points.xlsx --scale 600,50,20 -o card.json
    """
    card = sqlscore.import_card(file, output, **options)
    for warning in card.warnings:
        notice(f"Warning: {warning}")
    low, high = card.score_range
    notice(f"Saved {plural(len(card.features), 'feature')}, with scores from {low:g} to {high:g}, to {output}.")
    notice(f"`sqlscore calibrate` gives it {'' if card.scale else 'probabilities, '}bands and a baseline.")


@click.command("export")
@click.argument("card")
@click.option("-o", "--output", required=True, metavar="FILE", help="A .pmml file to write.")
def export_command(card: str, output: str) -> None:
    """Write a card as a PMML scorecard.

    \b
    sqlscore export card.json -o card.pmml
    """
    sqlscore.export_card(card, output)
    notice(f"Wrote {output}.")


@click.command("calibrate")
@optional_card
@click.option("-o", "--output", required=True, metavar="FILE", help="Where to save the new card.")
@click.option("--column", metavar="COL", help="Another model's output, in place of a card.")
@click.option("--kind", type=click.Choice(["probability", "margin"]), help="Its probability of bad, or the log-odds.")
@click.option("--method", type=click.Choice(["platt", "isotonic", "none"]), default="platt", show_default=True)
@click.option("--scale", metavar="SCALE", help=f"The scale to meet, if not the card's: {_SCALE}.")
@outcome_options
@watch_options
@source_options
def calibrate_command(card: str | None, source: str, output: str, **options: Any) -> None:
    """Align a card, or another model's output, with recent outcomes.

    \b
    sqlscore calibrate card.json recent.parquet -o aligned.json
    sqlscore calibrate scored.parquet --column xgb --kind margin --target bad -o card.json
    """
    from sqlscore.cli.findings import print_rows

    with showing_progress():
        result = sqlscore.calibrate(card, source, output, **options)
    print_rows(result.to_dict()["bands"], "band rows bads bad_rate expected_before expected_after")
    rates = {
        "observed": result.bad_rate,
        "expected before": result.expected_before,
        "expected after": result.expected_after,
    }
    if shown := [f"{figure(rate, '.2%')} {label}" for label, rate in rates.items() if rate is not None]:
        say(f"\nBad rate: {', '.join(shown)}.")
    new = result.card
    say(new.scale.meaning if new.scale else "With no outcomes the card gets no scale, and its probability stays NULL.")
    if new.cutoff is not None:
        say(f"The cutoff is now {new.cutoff}, which passes the same applicants.")
    notice(f"Saved the card {new.fingerprint} to {output}.")


@click.command("diff")
@click.argument("old")
@click.argument("new")
@click.option("--format", type=click.Choice(["table", "json"]), default="table")
def diff_command(old: str, new: str, format: str) -> None:
    """List what changed between two cards.

    \b
    sqlscore diff live.json candidate.json
    """
    result = sqlscore.diff(old, new).to_dict()
    if format == "json":
        print(json.dumps(result, indent=2, ensure_ascii=False))
        return
    if rows := [[cell or "" for cell in row.values()] for row in result["changes"]]:
        print_table(["Feature", "What", f"Old ({result['old']})", f"New ({result['new']})"], rows)
    if result["old"] == result["new"]:
        say("\n" * bool(rows) + "Every row gets the same score, reasons and decision.")
