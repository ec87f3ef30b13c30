"""Only the page at the printed address may talk to the server."""

import secrets

from flask import Flask, Response, abort, request

LOOPBACK = "127.0.0.1"

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def guard(app: Flask, token: str) -> None:
    """The token leads every path. A cookie would be sent to every other port of this machine too."""

    @app.before_request
    def check() -> None:
        host, port = request.headers.get("Host"), request.environ["SERVER_PORT"]
        ends = [f":{port}", ""] if port == "80" else [f":{port}"]
        if host not in [name + end for name in (LOOPBACK, "localhost") for end in ends]:
            abort(403, "The editor answers only at the address that it printed.")
        if not secrets.compare_digest(request.path[1:].partition("/")[0].encode(), token.encode()):
            abort(403, "Open the whole address that `sqlscore edit` printed. It is new at each start.")
        if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            abort(403, "The editor answers only its own page.")

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response
