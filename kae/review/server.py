"""Serves a review to this machine's browser alone."""

import logging
import secrets
import socket
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec
from flask import Flask, Response, abort, request, send_file
from werkzeug.serving import BaseWSGIServer, make_server

from kae.audio import MEDIA_SUFFIXES
from kae.errors import KaeError
from kae.index.catalogue import Order
from kae.messages import log
from kae.report.pages import page_text
from kae.review.session import Item, Session

LOOPBACK = "127.0.0.1"
HOSTS = (LOOPBACK, "localhost")  # on any port, so that a tunnel through ssh works
MOST_REQUEST_BYTES = 1 << 16
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class _Listing:
    order: Order
    label: str | None
    decided: bool


@dataclass(frozen=True)
class _Change:
    before: Item | None
    after: Item


@dataclass(frozen=True)
class _Span:
    recording: int
    onset: float
    offset: float


def review_app(session: Session, token: str) -> Flask:
    """The token is a part of every address. A cookie would also reach the other servers of this machine."""
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MOST_REQUEST_BYTES

    @app.before_request
    def refuse_strangers() -> None:
        given = request.path.split("/")[1].encode(errors="replace")
        is_own = request.origin in (f"http://{request.host}", None if request.method in ("GET", "HEAD") else "")
        if not (
            urlsplit(f"//{request.host}").hostname in HOSTS and is_own and secrets.compare_digest(given, token.encode())
        ):
            abort(403)

    @app.after_request
    def keep_private(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    @app.errorhandler(KaeError)
    @app.errorhandler(OSError)
    @app.errorhandler(msgspec.DecodeError)
    def explain(error: Exception) -> Response:
        return Response(str(error).encode(errors="replace"), 400, mimetype="text/plain")

    def route(name: str, kind: Any, work: Any) -> None:
        def answer() -> Response:
            result = work(msgspec.json.decode(request.get_data(), type=kind))
            return Response(msgspec.json.encode(result), mimetype="application/json")

        app.add_url_rule(f"/{token}/{name}", name, answer, methods=["POST"])

    route("overview", _Listing, lambda asked: session.overview(asked.order, asked.label, asked.decided))
    route("decide", _Change, lambda asked: session.decide(asked.before, asked.after))
    route("excerpt", _Span, lambda asked: session.excerpt(asked.recording, asked.onset, asked.offset))
    route("place", str, session.place)
    route("similar", Item, session.similar)
    route("learn", None, lambda _: session.learn())

    @app.get(f"/{token}/")
    def page() -> bytes:
        return page_text("review.html", title=session.table.path.name).encode(errors="replace")

    @app.get(f"/{token}/video/<int(max=9007199254740991):recording>")
    def video(recording: int) -> Response:
        path = session.entry(recording).path
        if Path(path).suffix.lower() not in MEDIA_SUFFIXES:  # an index of another's making may name any file
            abort(404)
        return send_file(path, "video/mp4", download_name="video", etag=False)

    return app


@contextmanager
def listening(session: Session, port: int = 0) -> Iterator[tuple[BaseWSGIServer, str]]:
    """A server that is yet to be started, and the page's address."""
    token = secrets.token_urlsafe(24)
    logging.getLogger("werkzeug").setLevel(logging.ERROR)  # or it would log each address, with its token
    try:
        own = socket.create_server((LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise KaeError(f"cannot listen on port {port} ({error}); choose another --port") from error
    with own, make_server(LOOPBACK, port, review_app(session, token), threaded=True, fd=own.fileno()) as server:
        yield server, f"http://{LOOPBACK}:{own.getsockname()[1]}/{token}/"


def serve(session: Session, port: int = 0, browser: bool = True) -> None:
    """Until it is interrupted."""
    with listening(session, port) as (server, address), tempfile.TemporaryDirectory() as private:
        log.info("Review at %s (Ctrl-C ends it; each decision is saved at once)", address)
        if browser:  # through a private file, since all users can see a command's arguments
            (forward := Path(private, "review.html")).write_text(f'<meta http-equiv="refresh" content="0;{address}">')
            threading.Thread(target=webbrowser.open, args=[forward.as_uri()], daemon=True).start()
        server.serve_forever()
