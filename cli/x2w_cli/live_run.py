"""Wires a real-time run to the terminal: its status line while it lasts, and its report however it ends."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from x2w_cli.display import StatusLine, success_summary, timing_summary, write_report
from x2w_hw.model import RobotModel
from x2w_hw.profile import Profile
from x2w_proto.metrics_page import metrics_page
from x2w_proto.modes import Request
from x2w_proto.operator_socket import tell
from x2w_proto.policy import require_prompt
from x2w_proto.run_folder import run_folder
from x2w_runtime.executor import Phase
from x2w_runtime.loop import run_ticks
from x2w_runtime.meter import Meter
from x2w_runtime.metrics import RunMetrics
from x2w_runtime.policy_client import PolicyClient
from x2w_runtime.report import EpisodeResult, Judge, episode_report
from x2w_runtime.runtime import Runtime
from x2w_runtime.settings import Settings
from x2w_runtime.trace import Tracer, trace_path, write_trace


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
    ) -> None:
        self.profile, self._task, self._settings = profile, task, settings
        self._robot = RobotModel(profile)
        self._time_limit_s = math.inf if task is None else profile.task(task).time_limit_s / settings.speed
        self._prompt = profile.task(task or "").prompt if prompt is None else prompt
        require_prompt(self._prompt)
        self._report, self._metrics_address, self._certs = report, metrics_address, certs
        self._meter = Meter()
        self._metrics = RunMetrics(self._meter)
        self._results: list[EpisodeResult] = []
        self._tracer: Tracer | None = None

    @contextmanager
    def connected(self, servers: Sequence[str]) -> Iterator[PolicyClient]:
        with ExitStack() as stack:
            client = stack.enter_context(closing(PolicyClient(servers, self.profile.require_fit, self._certs)))
            if self._metrics_address:
                url = stack.enter_context(metrics_page(self._metrics.registry, self._metrics_address))
                print(f"metrics: {url}", flush=True)
            stack.callback(self._write_results)
            yield client

    def on_robot(self, servers: Sequence[str], run_dir: Path | None) -> None:
        with self.connected(servers) as client:
            self.episode(client, run_folder(run_dir), None)

    def episode(self, client: PolicyClient, run_dir: Path, judge: Judge | None) -> None:
        """Until the judge sees success, or the task's time is up. A simulated robot needs no go."""
        seed = judge.seed if judge else 0
        runtime = Runtime(self._robot, client.contract, self._task, self._prompt, self._settings, seed)
        tracer, seconds = Tracer(runtime), 0.0
        self._metrics.sources = runtime.executor, client
        ticks = run_ticks(runtime, client, self.profile, run_dir, self._meter, tracer)
        try:
            with closing(ticks), closing(StatusLine(log_every_s=1.0)) as line:
                for seconds in ticks:
                    line.show(f"{seconds:5.1f} s  {self._status(runtime, client)}".rstrip())
                    if judge and runtime.waits_for_no_reason:
                        tell(run_dir, Request.GO)
                    if (judge and judge.sees_success()) or seconds >= self._time_limit_s:
                        break
        finally:
            if seconds:
                result = EpisodeResult(None, None, seconds, None, tuple(runtime.executor.events))
                self._results.append(judge.complete(result) if judge else result)
                self._tracer = tracer
                print(_outcome(self._results[-1]))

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

    def _status(self, runtime: Runtime, client: PolicyClient) -> str:
        executor = runtime.executor
        if executor.phase is Phase.WAITING:
            return f"waiting for `x2w go`  {client.problem or executor.cause}"
        if executor.phase is not Phase.RUNNING:
            return f"{executor.state}  {executor.cause}"
        return (
            f"{executor.state}  round trip {self._meter.round_trip_ms:.0f} ms  delay {executor.delay_rows}  "
            f"plan {executor.plan_left_s:.1f} s  {executor.cause or runtime.limit or executor.degraded}"
        )


def _outcome(result: EpisodeResult) -> str:
    lines = [f"{event.kind} at {event.t:.1f} s: {event.cause}".removesuffix(": ") for event in result.events]
    ending = {True: "succeeded", False: "failed", None: "ended"}[result.success]
    name = "episode" if result.seed is None else f"seed {result.seed}"
    return "\n".join([*lines, f"{name} {ending} after {result.seconds:.1f} s: {result.failure}".removesuffix(": ")])
