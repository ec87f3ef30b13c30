"""Commands that put a card into a database and check it there."""

from typing import Any

import click

import sqlscore
from sqlscore.cli.options import database
from sqlscore.cli.remembering import remembered_options, say_kept, stated
from sqlscore.cli.terminal import fail_if, notice, say, showing_progress
from sqlscore.errors import listing, plural

_MOST_SHOWN = 20


@click.command("deploy")
@click.argument("card")
@click.argument("table")
@database(required=True)
@click.option("--name", required=True, help="The views are NAME_scores, NAME_bands and so on. It may have a schema.")
@click.option("--dry-run", is_flag=True, help="Print the statements, and change nothing.")
@click.option("--where", metavar="CONDITION", help="Use only the rows that meet this SQL condition. '' for all.")
@remembered_options
def deploy_command(card: str, table: str, **options: Any) -> None:
    """Create or replace a card's views in a database.

    An option that is left out keeps the value that the views were deployed with.

    \b
    sqlscore deploy card.json risk.applications --db postgresql://me@host/bank --name risk.app_v3
    """
    with showing_progress():
        deployment = sqlscore.deploy(card, table, **stated(options))
    say_kept(deployment.kept)
    if options["dry_run"]:
        print(deployment.sql, end="")
    notice(f"{'Would deploy' if options['dry_run'] else 'Deployed'} {listing(deployment.views)}.")


@click.command("verify")
@click.argument("card")
@database(required=False)
@click.option("--name", help="Also check that the views of this name are this card's, and unedited.")
def verify_command(card: str, db: str | None, name: str | None) -> None:
    """Prove that an engine scores exactly as the card prints.

    It writes nothing, and exits with 1 on any difference.

    \b
    sqlscore verify card.json --db snowflake://me@account/bank/risk --name app_v3
    """
    if name and not db:
        raise click.UsageError("--name needs --db.")
    with showing_progress():
        result = sqlscore.verify(card, db or ":memory:", name)
    fail_if(result.differences)
    for difference in result.differences[:_MOST_SHOWN]:
        say(difference)
    checked = f"{plural(result.probes, 'probe row')} on {result.engine}" + (
        f" and {result.views} views" if name else ""
    )
    say(f"Checked {checked}: {plural(len(result.differences), 'difference') if not result else 'no difference'}.")
