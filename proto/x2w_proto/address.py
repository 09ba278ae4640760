"""HOST:PORT addresses. One that leaves this machine needs TLS and client authentication."""

import ipaddress
import re

from x2w_proto.errors import InputError

DEFAULT_SERVER = "127.0.0.1:50051"
MAX_PORT = 65535
HOST = re.compile(r"[\w.-]+|\[[\w:.%]+\]", re.ASCII)


def loopback_address(text: str, option: str) -> tuple[str, int]:
    """The host and port given to `option`, for a link that has no TLS. An IPv6 host keeps its brackets."""
    host, port = _split(text, option)
    if not is_loopback(host):
        raise InputError(
            f"{option} {text} is not a loopback address, and this link has no encryption or authentication.\n"
            f"Use 127.0.0.1, and reach another machine through a tunnel: ssh -L {port}:127.0.0.1:{port} HOST"
        )
    return host, port


def link_address(text: str, option: str, *, has_tls: bool) -> tuple[str, int]:
    """The same for the link between a robot and a policy server."""
    host, port = _split(text, option)
    if not (has_tls or is_loopback(host)):
        raise InputError(
            f"{option} {text} is not a loopback address, so it needs mutual TLS.\n"
            "Make certificates with `x2w certs`, and give this side's folder to --certs."
        )
    return host, port


def console_address(text: str, *, has_tls: bool) -> tuple[str, int]:
    """The same for the console, whose clients authenticate with its token."""
    host, port = _split(text, "--console")
    if not (has_tls or is_loopback(host)):
        raise InputError(
            f"--console {text} is not a loopback address, so it needs TLS.\n"
            "Make a certificate with `x2w certs --console HOST`, and give its folder to --console-certs."
        )
    return host, port


def _split(text: str, option: str) -> tuple[str, int]:
    host, _, port = text.strip().rpartition(":")
    if not HOST.fullmatch(host) or not (port.isascii() and port.isdecimal()) or len(port) > 5 or int(port) > MAX_PORT:
        raise InputError(f'{option} takes HOST:PORT, such as {DEFAULT_SERVER}, but got "{text}".')
    # One address for the name, so that a busy IPv4 port can't pass as a free IPv6 one.
    return "127.0.0.1" if host.lower() == "localhost" else host, int(port)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False
