"""Wires a real-time run to the terminal: its status line while it lasts, and its report however it ends."""

import math
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from x2w_cli.children import Child
from x2w_cli.display import StatusLine, success_summary, timing_summary, write_report
from x2w_cli.recording import Recording
from x2w_hw.cameras import Cameras, open_cameras
from x2w_hw.model import RobotModel
from x2w_hw.profile import Profile
from x2w_proto.errors import X2WError
from x2w_proto.metrics_page import metrics_page
from x2w_proto.modes import Mode, Request
from x2w_proto.operator_socket import tell
from x2w_proto.policy import require_prompt
from x2w_proto.service_manager import Watchdog
from x2w_runtime.executor import Phase
from x2w_runtime.loop import run_ticks
from x2w_runtime.meter import Meter
from x2w_runtime.metrics import RunMetrics
from x2w_runtime.policy_client import PolicyClient
from x2w_runtime.report import EpisodeResult, Judge, episode_report
from x2w_runtime.rows import RowMaker
from x2w_runtime.runtime import Runtime
from x2w_runtime.settings import Settings
from x2w_runtime.shadow_log import ShadowLog
from x2w_runtime.trace import Tracer, trace_path, write_trace

SAVING_S = 120


class LiveRun:
    def __init__(
        self,
        profile: Profile,
        task: str | None,
        prompt: str | None,
        settings: Settings,
        report: Path | None,
        metrics_address: str | None,
        certs: Path | None,
        record: Path | None,
    ) -> None:
        self.profile, self._task, self._settings = profile, task, settings
        self._robot = RobotModel(profile)
        self._time_limit_s = math.inf if task is None else profile.task(task).time_limit_s / settings.speed
        self._prompt = profile.task(task or "").prompt if prompt is None else prompt
        require_prompt(self._prompt)
        self._report, self._metrics_address, self._certs = report, metrics_address, certs
        self._meter, self._watchdog = Meter(), Watchdog()
        self._metrics = RunMetrics(self._meter)
        self._results: list[EpisodeResult] = []
        self._tracer: Tracer | None = None
        self._record = record
        self._recording: Recording | None = None

    @contextmanager
    def connected(self, servers: Sequence[str]) -> Iterator[PolicyClient]:
        with ExitStack() as stack:
            client = stack.enter_context(closing(PolicyClient(servers, self.profile.require_fit, self._certs)))
            if self._record:
                self._recording = stack.enter_context(closing(Recording(self._record, self.profile)))
            if self._metrics_address:
                url = stack.enter_context(metrics_page(self._metrics.registry, self._metrics_address))
                print(f"metrics: {url}", flush=True)
            stack.callback(self._write_results)
            stack.callback(self._watchdog.allow, SAVING_S)
            yield client

    def rehearse(self, client: PolicyClient, run_dir: Path, devices: str) -> None:
        """The shadow controller has a private folder, so the go that it gets can't reach one that drives the robot."""
        log = ShadowLog(self.profile)
        with tempfile.TemporaryDirectory(prefix="x2w-") as private:
            options = ("--robot", self.profile.path, "--run-dir", run_dir, "--devices", devices)
            with closing(Child("controller", "controller", *options, "--shadow", private)) as controller:
                controller.wait_until_ready()
                try:
                    self.episode(client, run_dir, None, (Path(private), log))
                finally:
                    print(log.summary())

    def episode(
        self, client: PolicyClient, run_dir: Path, judge: Judge | None, shadow: tuple[Path, ShadowLog] | None = None
    ) -> None:
        """Until the judge sees success, or the task's time is up. A simulated or shadow robot needs no go."""
        seed, (control_dir, log) = judge.seed if judge else 0, shadow or (run_dir, None)
        runtime = Runtime(self._robot, client.contract, self._task, self._prompt, self._settings, seed)
        tracer, seconds, waited_s, before_s = Tracer(runtime), 0.0, 0.0, 0.0
        self._metrics.sources = runtime.executor, client
        recording, rows, success = self._recording, RowMaker(runtime, self.profile, self._task or ""), None
        if recording:
            recording.recorder.begin(judge.seed if judge else None)
        try:
            with (
                closing(open_cameras(self.profile, run_dir)) as cameras,
                closing(run_ticks(runtime, client, cameras, self.profile, control_dir, self._meter, tracer)) as ticks,
                closing(StatusLine(log_every_s=1.0)) as line,
            ):
                for seconds in ticks:
                    self._watchdog.feed(time.monotonic())
                    if runtime.executor.phase is Phase.WAITING and not (judge or log):  # nobody would end those waits
                        waited_s += seconds - before_s
                    before_s = seconds
                    if recording:
                        recording.add(rows.step(time.monotonic(), cameras.latest()))
                    if log:
                        log.add(runtime.status, runtime.limit)
                    alarm = f"{recording.recorder.problem}  ".lstrip() if recording else ""
                    line.show(f"{seconds:5.1f} s  {alarm}{self._status(runtime, client, cameras, log)}".rstrip())
                    if (judge or log) and runtime.waits_for_no_reason and _sees(cameras, client):
                        tell(control_dir, Request.GO)
                    if (judge and judge.sees_success()) or seconds - waited_s >= self._time_limit_s:
                        break
                    if log and runtime.status.mode == Mode.STOPPED:
                        raise X2WError(f"the shadow controller stopped: {runtime.status.note}.")
        finally:
            if seconds:
                result = EpisodeResult(None, None, seconds, None, tuple(runtime.executor.events))
                self._results.append(judge.complete(result) if judge else result)
                self._tracer = tracer
                print(_outcome(self._results[-1]))
                success = self._results[-1].success
            if recording:
                recording.add(rows.finish())
                was_cut_short = sys.exception() is not None and runtime.executor.phase is Phase.RUNNING
                recording.end_episode(None if sys.exception() else success, interrupted=was_cut_short)

    def _write_results(self) -> None:
        if not self._tracer:
            return
        report = episode_report(self._results) | self._meter.report()
        write_report(self._report, report)
        if self._report:
            write_trace(self._tracer.trace(), trace_path(self._report))
        print(timing_summary(report))
        if report["success_rate"] is not None:
            print(success_summary(report))

    def _status(self, runtime: Runtime, client: PolicyClient, cameras: Cameras, log: ShadowLog | None) -> str:
        executor = runtime.executor
        if executor.phase is not Phase.RUNNING:
            failing = [f'camera "{name}": {problem}' for name, problem in cameras.problems().items()]
            cause = "  ".join(failing) or client.problem or executor.cause
            if executor.phase is not Phase.WAITING or log:
                return f"{executor.state}  {cause}"
            away = runtime.away_from_start
            return f"waiting for `x2w go`  {cause}" + (f"  ({away}: `x2w home` moves there)" if away else "")
        if log:
            return f"shadow  {log.line()}  {runtime.limit}"
        return (
            f"{executor.state}  round trip {self._meter.round_trip_ms:.0f} ms  delay {executor.delay_rows}  "
            f"plan {executor.plan_left_s:.1f} s  {executor.cause or runtime.limit or executor.degraded}"
        )


def _sees(cameras: Cameras, client: PolicyClient) -> bool:
    return all(camera.name in cameras.latest() for camera in client.contract.cameras)


def _outcome(result: EpisodeResult) -> str:
    lines = [f"{event.kind} at {event.t:.1f} s: {event.cause}".removesuffix(": ") for event in result.events]
    ending = {True: "succeeded", False: "failed", None: "ended"}[result.success]
    name = "episode" if result.seed is None else f"seed {result.seed}"
    return "\n".join([*lines, f"{name} {ending} after {result.seconds:.1f} s: {result.failure}".removesuffix(": ")])
