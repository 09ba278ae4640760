"""Wires a real-time run to the terminal: its status line while it lasts, and its report however it ends."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from x2w_cli.display import StatusLine, success_summary, timing_summary, write_report
from x2w_hw.model import RobotModel
from x2w_hw.profile import Profile
from x2w_proto.modes import Request
from x2w_proto.operator_socket import tell
from x2w_proto.policy import require_prompt
from x2w_proto.run_folder import run_folder
from x2w_runtime.loop import run_ticks
from x2w_runtime.meter import Meter
from x2w_runtime.policy_client import PolicyClient
from x2w_runtime.report import EpisodeResult, Judge, episode_report
from x2w_runtime.runtime import Phase, Runtime, Settings


class LiveRun:
    def __init__(self, profile: Profile, task: str | None, prompt: str | None, report: Path | None) -> None:
        self.profile, self._task = profile, task
        self._robot = RobotModel(profile)
        self._time_limit_s = math.inf if task is None else profile.task(task).time_limit_s
        self._prompt = profile.task(task or "").prompt if prompt is None else prompt
        require_prompt(self._prompt)
        self._report = report
        self._meter = Meter()
        self._results: list[EpisodeResult] = []

    @contextmanager
    def connected(self, server: str) -> Iterator[PolicyClient]:
        with closing(PolicyClient(server)) as client:
            self.profile.require_fit(client.contract, f"the policy at {client.address}")
            try:
                yield client
            finally:
                if self._results:
                    report = episode_report(self._results) | self._meter.report()
                    write_report(self._report, report)
                    print(timing_summary(report))
                    if report["success_rate"] is not None:
                        print(success_summary(report))

    def on_robot(self, server: str, run_dir: Path | None) -> None:
        with self.connected(server) as client:
            self.episode(client, run_folder(run_dir), None)

    def episode(self, client: PolicyClient, run_dir: Path, judge: Judge | None) -> None:
        """Until the judge sees success, or the task's time is up. A simulated robot needs no go."""
        seed = judge.seed if judge else 0
        runtime = Runtime(self._robot, client.contract, self._task, self._prompt, Settings(), seed)
        seconds = 0.0
        ticks = run_ticks(runtime, client, self.profile, run_dir, self._meter)
        try:
            with closing(ticks), closing(StatusLine(log_every_s=1.0)) as line:
                for seconds in ticks:
                    line.show(self._status(runtime, seconds))
                    if judge and runtime.waits_for_no_reason:
                        tell(run_dir, Request.GO)
                    if (judge and judge.sees_success()) or seconds >= self._time_limit_s:
                        break
        finally:
            if seconds:
                result = EpisodeResult(None, None, seconds, None, tuple(runtime.events))
                self._results.append(judge.complete(result) if judge else result)
                print(_outcome(self._results[-1]))

    def _status(self, runtime: Runtime, seconds: float) -> str:
        meter = self._meter
        if runtime.phase is Phase.WAITING:
            return f"{seconds:5.1f} s  waiting for `x2w go`  {runtime.cause}"
        if runtime.phase is not Phase.RUNNING:
            return f"{seconds:5.1f} s  {runtime.phase.value}  {runtime.cause}"
        return (
            f"{seconds:5.1f} s  running  {meter.policy.hz:.1f}/{meter.command.hz:.1f}/{meter.control.hz:.0f} Hz  "
            f"round trip {meter.round_trip_ms:.0f} ms  prefix {runtime.delay_rows}  {runtime.cause or runtime.limit}"
        )


def _outcome(result: EpisodeResult) -> str:
    lines = [f"{event.kind} at {event.t:.1f} s: {event.cause}".removesuffix(": ") for event in result.events]
    ending = {True: "succeeded", False: "failed", None: "ended"}[result.success]
    name = "episode" if result.seed is None else f"seed {result.seed}"
    return "\n".join([*lines, f"{name} {ending} after {result.seconds:.1f} s: {result.failure}".removesuffix(": ")])
