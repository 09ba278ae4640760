"""What the terminal says during a real-time run, and after each episode."""

from x2w_runtime.authority import Holder
from x2w_runtime.executor import Phase
from x2w_runtime.report import EpisodeResult
from x2w_runtime.runtime import Runtime
from x2w_runtime.view import View


def status_line(view: View, runtime: Runtime, remark: str) -> str:
    executor, subtask = runtime.executor, view.subtask
    place = f"{subtask.name} {subtask.number}/{subtask.count}" if subtask.count > 1 else ""
    if view.holder == Holder.OPERATOR:
        state = ["operator", view.cause, view.limit]
    elif executor.phase is Phase.RUNNING:
        timing = f"round trip {view.round_trip_ms or 0:.0f} ms  delay {executor.delay_rows}"
        state = [
            remark or f"{executor.state}  {timing}  plan {executor.plan_left_s:.1f} s",
            executor.cause or view.limit,
        ]
    elif executor.phase is not Phase.WAITING or remark:
        state = [executor.state, view.cause]
    elif runtime.readings:
        state = [view.holder, view.cause, f"({view.advice})" if view.advice else ""]
    else:
        away = runtime.away_from_start
        state = ["waiting for `x2w go`", view.cause, f"({away}: `x2w home` moves there)" if away else ""]
    parts = (f"{view.episodes[-1].seconds:5.1f} s", place, state[0], *view.problems, *state[1:])
    return "  ".join(dict.fromkeys(filter(None, parts)))


def outcome_lines(result: EpisodeResult) -> str:
    lines = [f"{event.kind} at {event.t:.1f} s: {event.cause}".removesuffix(": ") for event in result.events]
    ending = {True: "succeeded", False: "failed", None: "ended"}[result.success]
    name = "episode" if result.seed is None else f"seed {result.seed}"
    return "\n".join([*lines, f"{name} {ending} after {result.seconds:.1f} s: {result.failure}".removesuffix(": ")])
