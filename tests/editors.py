"""An editor on a card's file, as its tests start it."""

import threading
from contextlib import contextmanager
from pathlib import Path

import sqlscore
from sqlscore.editor.app import make_app
from sqlscore.editor.desk import Desk
from sqlscore.editor.serving import listening, server_of

TOKEN = "the-token"


def desk_of(source="loans.csv", **options):
    return Desk(Path("card.json"), Path("build.toml"), lambda card: sqlscore.Workbench(source, card=card, **options))


@contextmanager
def serving(desk):
    """Yield the page's address."""
    with listening(0) as listener:
        server = server_of(make_app(desk, TOKEN), listener)
        thread = threading.Thread(target=server.serve_forever, args=[0.02])
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.port}/{TOKEN}/"
        finally:
            server.shutdown()
            thread.join()


class Tab:
    """Makes the page's requests, and remembers the last state as the page does."""

    def __init__(self, client):
        self.client = client
        self.look()

    def look(self, column=None):
        self.state = self.client.get(f"/{TOKEN}/state", query_string={"column": column}).json
        return self.state

    def post(self, path, /, status=200, **body):
        response = self.client.post(f"/{TOKEN}/{path}", json={"revision": self.state["revision"], **body})
        assert response.status_code == status, response.text
        self.state = response.json if status == 200 else self.state
        return response.json

    def edit(self, action, status=200, **arguments):
        return self.post("edit", status, action=action, arguments=arguments)


def tab_of(desk):
    return Tab(make_app(desk, TOKEN).test_client())
