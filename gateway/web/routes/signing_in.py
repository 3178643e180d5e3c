"""Links that sign a browser in. The secret is in the fragment, which a browser sends to no server."""

import secrets
import threading
import webbrowser
from typing import Annotated

from fastapi import APIRouter, Body

from skycaption.errors import AccessError


class Links:
    """`token` is one that this process made up. With none, links are plain and the page asks for a key."""

    def __init__(self, token: str | None) -> None:
        self._token = token
        self._tickets: dict[str, str] = {}
        self.router = APIRouter(include_in_schema=False)
        self.router.post("/api/tickets")(self._redeem)

    def printed(self, url: str) -> str:
        return f"{url}#token={self._token}" if self._token else url

    def open_browser(self, url: str) -> None:
        """Other users of the machine can read a browser's command line, so it gets a ticket that works once."""
        if self._token:
            self._tickets[ticket := secrets.token_urlsafe(32)] = self._token
            url = f"{url}#ticket={ticket}"
        # Some browsers do not return until they are closed.
        threading.Thread(target=webbrowser.open, args=(url,), name="browser", daemon=True).start()

    def _redeem(self, ticket: Annotated[str, Body(embed=True)]) -> dict[str, str]:
        if token := self._tickets.pop(ticket, None):
            return {"token": token}
        raise AccessError("This link has been used. Open the one that is printed in the terminal.")
