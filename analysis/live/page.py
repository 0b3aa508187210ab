"""The live page's server, on 127.0.0.1 only."""

import asyncio
import json
import socket
import threading
from collections.abc import AsyncIterator
from typing import Any, Self

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response, StreamingResponse
from starlette.routing import Route

from ...core.advice import option
from ...core.errors import InputError
from ..report.templates import template
from .board import Board

HOST = "127.0.0.1"
USUAL_PORT = 8765
POLL_TIME = 0.01  # seconds
_NO_STORE = {"Cache-Control": "no-store"}


def _main(board: Board, panel: Any) -> str:
    """The part of the page that changes, as HTML."""
    return template("main.html").render(board=board, panel=panel)


class Page:
    """Serves the live page from a thread of its own, while it is used as a context manager.

    Args:
        port: With None, the usual one is taken if it is free, and otherwise any.

    Attributes:
        board: What is shown of the session. Set it, and the pages that are open follow.
        panel: The same for a neural stream, if there is one. It has `alerts` and `html`.
        chosen: The ID of the session that was picked on the page.
        n_viewers: The number of browsers that have the page open.
        url: The page's address.
    """

    def __init__(self, port: int | None) -> None:
        self.board = Board()
        self.panel: Any = None
        self.chosen: str | None = None
        self.n_viewers = 0
        self._closing = False
        try:
            self._socket = socket.create_server((HOST, USUAL_PORT if port is None else port))
        except OSError as error:
            if port is not None:
                cause = str(error.strerror).partition(" (")[0]
                raise InputError(
                    f"Cannot serve the page on port {port}: {cause}. Give another with {option('port')}."
                ) from None
            self._socket = socket.create_server((HOST, 0))
        self.url = f"http://{HOST}:{self._socket.getsockname()[1]}/"
        routes = [
            Route("/", self._whole),
            Route("/updates", self._updates),
            Route("/follow", self._follow, methods=["POST"]),
        ]
        # Checking the host stops another site from reading the page under a name of its own.
        app = Starlette(routes=routes, middleware=[Middleware(TrustedHostMiddleware, [HOST, "localhost"])])
        self._server = uvicorn.Server(uvicorn.Config(app, log_level="error", lifespan="off", ws="none"))
        self._thread = threading.Thread(target=self._server.run, args=([self._socket],), daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing = True
        self._server.should_exit = True
        self._thread.join(2)
        self._socket.close()

    def _whole(self, _: Request) -> Response:
        return HTMLResponse(template("live.html").render(main=_main(self.board, self.panel)), headers=_NO_STORE)

    def _updates(self, request: Request) -> Response:
        return StreamingResponse(self._boards(request), media_type="text/event-stream", headers=_NO_STORE)

    async def _boards(self, request: Request) -> AsyncIterator[str]:
        """A server-sent event for each change. The last change is still sent while the server is closing."""
        shown = None
        self.n_viewers += 1
        try:
            yield "retry: 500\n\n"
            while not await request.is_disconnected():
                closing = self._closing  # read first, so that no change before it is missed
                current = (self.board, self.panel)
                if current != shown:
                    shown = current
                    html = await run_in_threadpool(_main, *current)
                    yield f"data: {json.dumps(html)}\n\n"
                elif closing:
                    return
                await asyncio.sleep(POLL_TIME)
        finally:
            self.n_viewers -= 1

    def _follow(self, request: Request) -> Response:
        # Another site's page cannot set a header of its own here.
        session = request.headers.get("Howsure-Session")
        if session not in [header.session for header in self.board.candidates]:
            return Response("That session is not on offer.", 409)
        self.chosen = session
        return Response(status_code=204)
