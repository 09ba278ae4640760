"""Where the console is served, and who is let in."""

import os
import secrets
import socket
from pathlib import Path

from pydantic import BaseModel, Field

from x2w_proto.address import console_address, is_loopback
from x2w_proto.errors import InputError
from x2w_proto.tls import console_names

TOKEN_BYTES = 16
LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")


class Site(BaseModel, frozen=True):
    names: tuple[str, ...]
    """By which a browser may reach it. The first is the one to print."""
    port: int
    certs: Path | None
    token: str = Field(repr=False)

    @property
    def scheme(self) -> str:
        return "https" if self.certs else "http"

    @property
    def url(self) -> str:
        """A browser never sends what follows the #, so the token reaches no log and no Referer."""
        host = f"[{self.names[0]}]" if ":" in self.names[0] else self.names[0]
        return f"{self.scheme}://{host}:{self.port}/#{self.token}"

    def is_own(self, host: str, origin: str | None) -> bool:
        """Whether a request's Host and Origin are this site's. A tunnel may have changed the port."""
        name, _, port = host.rpartition(":")
        name = name if port.isdecimal() else host
        return name.strip("[]").lower() in self.names and origin in (None, f"{self.scheme}://{host}")

    def is_token(self, text: str) -> bool:
        return text.isascii() and secrets.compare_digest(text, self.token)


def open_site(address: str, certs: Path | None) -> tuple[Site, socket.socket]:
    """The site, and its listening socket."""
    host, port = console_address(address, has_tls=certs is not None)
    host = host.strip("[]").lower()
    names = console_names(certs) if certs else (host, *LOOPBACK_NAMES)
    if host in names:
        names = (host, *names)
    elif is_loopback(host) != (is_loopback(names[0]) or names[0] in LOOPBACK_NAMES):
        raise InputError(
            f"the certificate in {certs} is for {', '.join(names)}, which can't reach --console {address}.\n"
            "Give `x2w certs --console` the name or address that browsers will use."
        )
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "its host is unknown"
        raise InputError(f"can't listen on {address}: {cause}. Choose another with --console.") from error
    token = secrets.token_urlsafe(TOKEN_BYTES)
    return Site(names=names, port=listener.getsockname()[1], certs=certs, token=token), listener
