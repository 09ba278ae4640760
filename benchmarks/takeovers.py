"""500 takeovers on the virtual clock, and in real time the delay from a touch or a button to the operator's command."""

import json
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

import numpy as np
from websockets.exceptions import ConnectionClosed

from console import dial
from support import FLOW_POLICY
from support.command import run_benchmark
from support.live_robot import BIN, LiveRobot
from support.takeover_trials import run_takeovers
from x2w_hw.cameras import open_cameras
from x2w_hw.model import RobotModel
from x2w_hw.operator.opening import open_devices
from x2w_hw.procedure import Procedure
from x2w_hw.profile import load_profile
from x2w_proto.modes import Request
from x2w_proto.operator_socket import tell
from x2w_runtime.authority import Holder
from x2w_runtime.console import Console
from x2w_runtime.executor import Phase
from x2w_runtime.loop import run_ticks
from x2w_runtime.meter import Meter
from x2w_runtime.policy_client import PolicyClient
from x2w_runtime.runtime import Runtime
from x2w_runtime.settings import Settings
from x2w_runtime.trace import Tracer
from x2w_runtime.viewing import Viewer

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from hw.operator.rig import LeaderRig

TAKEOVERS_PER_SEED = 10


def on_the_virtual_clock(takeovers: int) -> dict[str, Any]:
    robot, runs = RobotModel(load_profile()), []
    for seed in range(takeovers // TAKEOVERS_PER_SEED):
        with tempfile.TemporaryDirectory() as folder:
            runs.append(run_takeovers(robot, seed, TAKEOVERS_PER_SEED, Path(folder)))
    return {key: (max if key.startswith("la") else sum)(run[key] for run in runs) for key in runs[0]}


class Page:
    """Speaks to the console as its page does, without a browser."""

    def __init__(self, url: str) -> None:
        self._socket, self._stamp = dial(url), 0.0
        threading.Thread(target=self._answer, daemon=True).start()

    def _answer(self) -> None:
        with suppress(ConnectionClosed):
            for received in self._socket:
                if isinstance(received, str):
                    self._stamp = json.loads(received)["stamp"]
                    self._socket.send(json.dumps({"stamp": self._stamp}))

    def press(self, button: str) -> float:
        pressed_at = time.monotonic()
        self._socket.send(json.dumps({"stamp": self._stamp, "presses": [button]}))
        return pressed_at

    def close(self) -> None:
        self._socket.close()


def in_real_time(count: int) -> dict[str, Any]:
    """The flow policy folds meanwhile. The clock stops once the command has gone to the controller."""
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:

        def kept(thing: Any) -> Any:
            return stack.enter_context(closing(thing))

        folder, profile, random = Path(name), load_profile(), np.random.default_rng(0)
        robot, rig = kept(LiveRobot(folder)), kept(LeaderRig(folder))
        server = robot.start(
            "server", BIN / "policy-server", "--ckpt", FLOW_POLICY, "--no-compile", "--listen", "127.0.0.1:0"
        )
        client, cameras = kept(PolicyClient([server], profile.require_fit, None)), kept(open_cameras(profile, folder))
        console = kept(Console("127.0.0.1:0", None, profile, folder))
        devices, page = [console, *map(kept, open_devices(["leader"], rig.profile))], kept(Page(console.url))
        procedure, meter = Procedure.untimed("fold the cloth", "fold"), Meter()
        runtime = Runtime(RobotModel(profile), client.contract, procedure, Settings(), 0, devices)
        ticks = kept(run_ticks(runtime, client, cameras, profile, folder, meter, Tracer(runtime)))
        viewer = Viewer(runtime, meter)

        def run_until(is_done: Callable[[], object]) -> float:
            for _ in ticks:
                now = time.monotonic()
                console.show(viewer.view(now, (), ()), cameras.latest())
                if is_done():
                    break
                if runtime.authority.holder is Holder.HOLD:
                    tell(folder, Request.GO)
            return now

        def delay_ms(take: Callable[[], float], release: Callable[[], object]) -> float:
            run_until(lambda: runtime.executor.phase is Phase.RUNNING)
            taken_at: list[float] = []
            threading.Timer(random.uniform(0.05, 0.25), lambda: taken_at.append(take())).start()
            sent_at = run_until(lambda: runtime.authority.holder is Holder.OPERATOR)
            release()
            return 1000 * (sent_at - taken_at[0])

        ways = {
            "touch": (rig.touch, rig.let_go),
            "button": (lambda: page.press("take_over"), lambda: page.press("release")),
        }
        delays = {way: [delay_ms(*acts) for _ in range(count)] for way, acts in ways.items()}
        holds = sum(event.kind == "hold" for event in runtime.executor.events)
    summaries = {
        way: dict(zip(("p50", "p99", "max"), np.quantile(each, (0.5, 0.99, 1)), strict=True))
        for way, each in delays.items()
    }
    return {"takeovers_each": count, "holds": holds, "delay_ms": summaries}


def measure(quick: bool) -> dict[str, Any]:
    figures = {"real_time": in_real_time(10 if quick else 100), "virtual": on_the_virtual_clock(30 if quick else 500)}
    print(json.dumps(figures, indent=1))
    return figures


if __name__ == "__main__":
    run_benchmark(__doc__, measure)
