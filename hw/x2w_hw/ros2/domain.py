"""A DDS domain that uses one network interface, whatever the environment says."""

import os
import socket
from contextlib import suppress
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from cyclonedds.core import DDSException
from cyclonedds.domain import Domain
from cyclonedds.internal import load_cyclonedds

from x2w_hw.ros2.settings import LOOPBACK, Ros2Settings
from x2w_proto.errors import InputError, X2WError

MAX_LOCAL_PROCESSES = 60
"""In one domain. Without multicast, each is looked for at its own port."""
LOG_FATAL = 1

_open: "WeakValueDictionary[int, Any]" = WeakValueDictionary()


def configuration(interface: str) -> str:
    if interface == LOOPBACK:
        general = """
            <Interfaces><NetworkInterface address="127.0.0.1" multicast="false"/></Interfaces>
            <AllowMulticast>false</AllowMulticast> <DontRoute>true</DontRoute>
            <MaxMessageSize>65000B</MaxMessageSize> <FragmentSize>64000B</FragmentSize>"""
        peers = '<Peers AddLocalhost="false"><Peer Address="127.0.0.1" PruneDelay="inf"/></Peers>'
    else:
        # Multicast only finds peers. Commands and images go to those who asked, and flood no switch.
        general = f"""
            <Interfaces><NetworkInterface name="{interface}"/></Interfaces>
            <AllowMulticast>spdp</AllowMulticast>"""
        peers = ""
    # A large send buffer keeps a write from blocking while the kernel queues packets for a host that has vanished.
    return f"""<CycloneDDS><Domain Id="any">
        <General><Transport>udp</Transport>{general}</General>
        <Discovery>
            <ParticipantIndex>auto</ParticipantIndex>
            <MaxAutoParticipantIndex>{MAX_LOCAL_PROCESSES}</MaxAutoParticipantIndex>{peers}
        </Discovery>
        <Internal>
            <SocketReceiveBufferSize max="16MiB"/> <SocketSendBufferSize max="4MiB"/>
            <MaxSampleSize>64MiB</MaxSampleSize>
            <Watermarks><WhcHigh>64MiB</WhcHigh><WhcHighInit>64MiB</WhcHighInit><WhcAdaptive>false</WhcAdaptive></Watermarks>
        </Internal>
    </Domain></CycloneDDS>"""


def open_domain(settings: Ros2Settings) -> Any:
    """It lasts as long as it is referred to. Cyclone reads CYCLONEDDS_URI only for a domain that nobody has opened."""
    if (domain := _open.get(settings.domain)) is not None:
        if domain.interface != settings.interface:
            raise X2WError(f"the ROS 2 domain {settings.domain} is already open on {domain.interface}.")
        return domain
    interfaces = [name for _, name in socket.if_nameindex()]
    if settings.interface not in interfaces:
        raise InputError(
            f'[ros2] names the interface "{settings.interface}", but this machine has {", ".join(interfaces)}.\n'
            "Name the one that leads to the robot."
        )
    # It would print a line for each malformed message, and from within the tick for each one that it cannot send.
    load_cyclonedds().dds_set_log_mask(LOG_FATAL)
    before = _udp_sockets()
    try:
        domain = Domain(settings.domain, configuration(settings.interface))
    except DDSException as error:
        raise X2WError(
            f"cannot join the ROS 2 domain {settings.domain} on {settings.interface}.\n"
            f"Check that it is up and has an IPv4 address: `ip address show {settings.interface}`."
        ) from error
    if settings.interface == LOOPBACK:
        # Cyclone sends from 127.0.0.1, but listens on every address.
        for _, descriptor in _udp_sockets() - before:
            with socket.socket(fileno=os.dup(descriptor)) as listener:
                listener.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, LOOPBACK.encode())
    domain.interface, _open[settings.domain] = settings.interface, domain
    return domain


def _udp_sockets() -> set[tuple[int, int]]:
    """The inode and descriptor of each that this process has."""
    found = set()
    for link in Path("/proc/self/fd").iterdir():
        with suppress(OSError):  # closed since it was listed
            if os.getxattr(link, "system.sockprotoname").rstrip(b"\0") == b"UDP":
                found.add((link.stat().st_ino, int(link.name)))
    return found
