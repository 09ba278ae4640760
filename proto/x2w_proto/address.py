"""HOST:PORT addresses, which stay on this machine because the link has no encryption or authentication."""

import ipaddress

from x2w_proto.errors import InputError

DEFAULT_SERVER = "127.0.0.1:50051"
MAX_PORT = 65535


def loopback_address(text: str, option: str) -> tuple[str, int]:
    """The host and port given to `option`. An IPv6 host keeps its brackets."""
    host, _, port = text.strip().rpartition(":")
    if not host or not port.isdecimal() or int(port) > MAX_PORT:
        raise InputError(f'{option} takes HOST:PORT, such as {DEFAULT_SERVER}, but got "{text}".')
    # One address for the name, so that a busy IPv4 port can't pass as a free IPv6 one.
    host = "127.0.0.1" if host.lower() == "localhost" else host
    try:
        is_loopback = ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        is_loopback = False
    if not is_loopback:
        raise InputError(
            f"{option} {text} is not a loopback address, and this link has no encryption or authentication.\n"
            f"Use 127.0.0.1, and reach another machine through a tunnel: ssh -L {port}:127.0.0.1:{port} HOST"
        )
    return host, int(port)
