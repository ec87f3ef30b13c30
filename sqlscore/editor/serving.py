"""Listening on loopback."""

import os
import socket

from flask import Flask
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from sqlscore.editor.guards import LOOPBACK
from sqlscore.errors import SqlscoreError


class _Quiet(WSGIRequestHandler):
    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """A log of requests would bury the address, and repeat its token."""


def listening(port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise SqlscoreError(f"A port is a number up to 65535, not {port}.")
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise SqlscoreError(f"Cannot listen on port {port}: {cause}. Leave out --port to get a free one.") from None


def server_of(app: Flask, listener: socket.socket) -> BaseWSGIServer:
    return make_server(LOOPBACK, 0, app, threaded=True, request_handler=_Quiet, fd=listener.fileno())
