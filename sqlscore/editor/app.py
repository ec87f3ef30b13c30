"""The page's requests. Each that changes something names the revision that the user saw."""

import mimetypes
import threading
import warnings
from collections.abc import Callable
from contextvars import copy_context
from typing import Any, Literal, TypeVar

import msgspec
from flask import Flask, Response, request
from werkzeug.exceptions import HTTPException

from sqlscore.editor.desk import Conflict, Desk
from sqlscore.editor.guards import guard
from sqlscore.errors import SqlscoreError, SqlscoreWarning
from sqlscore.records import Record, converted

Action = Literal[
    "set_cuts",
    "split",
    "move_cut",
    "merge",
    "group",
    "set_special",
    "place",
    "set_trend",
    "rebin",
    "add",
    "drop",
    "add_formula",
    "override",
    "clear_override",
    "undo",
    "redo",
    "go_to",
]


class Change(Record, frozen=True):
    revision: int


class Edit(Change, frozen=True):
    """A call of one of the workbench's methods, which checks its own arguments."""

    action: Action
    arguments: dict[str, Any] = {}


class Save(Change, frozen=True):
    replace: bool = False


Body = TypeVar("Body", bound=Change)


def make_app(desk: Desk, token: str) -> Flask:
    mimetypes.add_type("text/javascript", ".js")  # Windows may call it plain text, which browsers refuse to run
    app = Flask(__name__, static_url_path=f"/{token}/static")
    app.config["MAX_CONTENT_LENGTH"] = 1 << 20
    guard(app, token)
    turn, context = threading.Lock(), copy_context()

    def route(method: str) -> Callable[[Callable[[], dict[str, Any]]], None]:
        """Answer one request at a time. The card's warnings are shown on the page, and not again in the terminal."""

        def add(answer: Callable[[], dict[str, Any]]) -> None:
            def respond() -> Response:
                with turn, warnings.catch_warnings(action="ignore", category=SqlscoreWarning):
                    return _json(answer())

            app.add_url_rule(f"/{token}/{answer.__name__}", answer.__name__, respond, methods=[method])

        return add

    def body(record: type[Body]) -> Body:
        change = converted(request.get_json(), record, "The request is wrong")
        desk.check_revision(change.revision)
        return change

    def shown() -> dict[str, Any]:
        return desk.state(request.args.get("column"))

    @app.get(f"/{token}/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @route("GET")
    def state() -> dict[str, Any]:
        return shown()

    @route("GET")
    def marginal_ivs() -> dict[str, Any]:
        return desk.marginal_ivs()

    @route("GET")
    def pulse() -> dict[str, Any]:
        return desk.pulse()

    @route("POST")
    def edit() -> dict[str, Any]:
        change = body(Edit)
        getattr(desk.bench, change.action)(**change.arguments)
        desk.record()
        return shown()

    @route("POST")
    def save() -> dict[str, Any]:
        return {"message": desk.save(body(Save).replace)} | shown()

    @route("POST")
    def reopen() -> dict[str, Any]:
        body(Change)
        desk.reopen()
        return shown()

    @app.errorhandler(SqlscoreError)
    def refuse(error: SqlscoreError) -> Response:
        kind = error.kind if isinstance(error, Conflict) else None
        return _json({"error": context.copy().run(str, error), "kind": kind}, 409 if kind else 422)

    @app.errorhandler(OSError)
    def fail(error: OSError) -> Response:
        return _json({"error": f"{error.strerror}: {error.filename}."}, 500)

    @app.errorhandler(HTTPException)
    def explain(error: HTTPException) -> Response:
        message = "sqlscore failed. The terminal says why." if error.code == 500 else error.description
        return _json({"error": message}, error.code)

    return app


def _json(content: dict[str, Any], status: int | None = 200) -> Response:
    return Response(msgspec.json.encode(content), status, mimetype="application/json")
