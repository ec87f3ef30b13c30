"""Opening a card in the browser."""

import secrets
import sys
import threading
import webbrowser
from pathlib import Path
from typing import Unpack

from sqlscore.card.model import Card
from sqlscore.editor.desk import Desk
from sqlscore.editor.files import sole_editor
from sqlscore.errors import SqlscoreError, missing_extra
from sqlscore.output import StrPath, check_output
from sqlscore.sources.options import SourceOptions
from sqlscore.workbench import Workbench


def edit(
    card: StrPath,
    source: object,
    *,
    config: StrPath | None = None,
    port: int = 0,
    browser: bool = True,
    **options: Unpack[SourceOptions],
) -> Card:
    """Serve a page on which to edit a card's bins, until interrupted. Return the card as it was last saved.

    Args:
        card: The card's file, which Save writes.
        source: The rows that the card was fitted on: a file, a frame or a table of `db`.
        config: Where Save writes the settings. By default it is build.toml beside the card.
        port: The port on 127.0.0.1. By default any that is free.
        browser: Open the page, besides printing its address.
        **options: How to read the source.

    Example:
        card = sqlscore.edit("card.json", "loans.csv")
    """
    try:
        from sqlscore.editor.app import make_app
        from sqlscore.editor.serving import listening, server_of
    except ModuleNotFoundError:
        raise missing_extra("edit", "flask") from None

    path, inputs = check_output(card), [source] if isinstance(source, str | Path) else []
    settings = check_output(path.with_name("build.toml") if config is None else config, inputs, "settings")
    if settings.resolve() == path.resolve():
        raise SqlscoreError(f"The card and its settings cannot both be {path}.")
    with listening(port) as listener, sole_editor(path):
        desk = Desk(path, settings, lambda first: Workbench(source, card=first, **options))
        try:
            token = secrets.token_urlsafe(24)
            server = server_of(make_app(desk, token), listener)
            address = "http://{}:{}/{}/".format(*listener.getsockname(), token)
            print(f"Editing {path} at {address}\nPress Ctrl+C to stop.", flush=True)
            if browser:  # some browsers return only when they are closed
                threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
            server.serve_forever()
        finally:
            desk.bench.close()
        if desk.has_unsaved_edits and desk.draft_path.exists():
            print(f"Some edits are not saved. They are restored when {path} is next edited.", file=sys.stderr)
    return desk.saved_card
