"""Joins the viewers' sockets to the runtime's: updates go out to each at its own pace, and one seat's input goes in."""

import asyncio
import math
import socket
import time
from contextlib import suppress
from typing import Any

from aiohttp import WSMsgType, web

from x2w_hw.operator.device import Button
from x2w_proto.errors import InputError
from x2w_proto.modes import Request
from x2w_proto.operator_socket import tell
from x2w_runtime.console.feed import LIVE_FOR_S, VIEW_ONLY, WITH_PICTURES, read_update
from x2w_runtime.console.launch import NAME, Launch
from x2w_runtime.console.messages import parse_message
from x2w_runtime.console.pace import Pace
from x2w_runtime.console.seat import Seat

UPDATE_S = 1 / 20
REPORT_S = 0.005
"""At least this between reports, so that no flood gives the command loop more than a few to read."""


class Viewer:
    def __init__(self, page: web.WebSocketResponse) -> None:
        self.page, self.pace = page, Pace(time.monotonic())
        self.update_came = asyncio.Event()
        self.refusal = ""


class Hub:
    def __init__(self, launch: Launch) -> None:
        self._launch, self._seat = launch, Seat(launch.hands)
        self.viewers: set[Viewer] = set()
        self._view: dict[str, Any] | None = None
        self._pictures, self._updated_at = b"", -math.inf
        self._input_came = asyncio.Event()

    async def fetch_updates(self, feed: socket.socket) -> None:
        reader, writer = await asyncio.open_connection(sock=feed)
        while True:
            writer.write(WITH_PICTURES if any(each.pace.wants_pictures for each in self.viewers) else VIEW_ONLY)
            self._view, self._pictures = await read_update(reader)
            self._updated_at = time.monotonic()
            for viewer in self.viewers:
                viewer.update_came.set()
            await asyncio.sleep(UPDATE_S - self._updated_at % UPDATE_S)

    async def send_reports(self, reports: socket.socket) -> None:
        """While the runtime is not reading, this waits, and the seat keeps only the latest."""
        while await self._input_came.wait():
            self._input_came.clear()
            if self._seat.has_news:
                report = self._seat.report(time.monotonic()).model_dump_json().encode()
                await asyncio.get_running_loop().sock_sendall(reports, report)
                await asyncio.sleep(REPORT_S)

    async def attend(self, viewer: Viewer) -> None:
        """Until its socket closes. A message that is refused raises InputError, and the viewer is lost."""
        sender = asyncio.create_task(self._send_updates(viewer))
        try:
            async for received in viewer.page:
                if received.type is not WSMsgType.TEXT:
                    raise InputError("a message must be text")
                self._hear(viewer, received.data)
                await asyncio.sleep(0)  # one viewer's backlog must not keep another's stop waiting
        finally:
            sender.cancel()
            self._seat.leave(viewer)
            self._input_came.set()

    def _hear(self, viewer: Viewer, text: str) -> None:
        message, now = parse_message(text, self._launch.hands), time.monotonic()
        if Button.STOP in message.presses:
            tell(self._launch.run_dir, Request.STOP)
        viewer.pace.hear(message, now)
        in_takeover = bool(self._view and (self._view["holder"], self._view["device"]) == ("operator", NAME))
        viewer.refusal = self._seat.hear(viewer, message, now, in_takeover) or viewer.refusal
        self._input_came.set()

    async def _send_updates(self, viewer: Viewer) -> None:
        with suppress(ConnectionError):
            while True:
                with suppress(TimeoutError):  # stamps go on while the runtime hangs, so that a stop can be sent
                    async with asyncio.timeout(2 * UPDATE_S):
                        await viewer.update_came.wait()
                is_new = viewer.update_came.is_set()
                viewer.update_came.clear()
                if viewer.pace.wants_state:
                    await viewer.page.send_json(self._state(viewer))
                if is_new and self._pictures and viewer.pace.wants_pictures:
                    viewer.pace.count_pictures()
                    await viewer.page.send_bytes(self._pictures)

    def _state(self, viewer: Viewer) -> dict[str, object]:
        now, seated = time.monotonic(), self._seat.viewer
        refusal, viewer.refusal = viewer.refusal, ""
        return {
            "stamp": viewer.pace.stamp(now),
            "view": self._view if now - self._updated_at <= LIVE_FOR_S else None,
            "seat": "yours" if seated is viewer else "taken" if seated else "free",
            "viewers": len(self.viewers),
            "refusal": refusal,
        }
