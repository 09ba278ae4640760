"""200 seeded faults: 170 on the virtual clock, and 30 against real processes. Exits 1 if a promise is broken."""

import sys
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

from support.command import run_benchmark  # isort: skip (it sets the threads before NumPy loads)

from support.live_faults import LIVE_KINDS, LiveFaults
from x2w_hw.model import RobotModel
from x2w_hw.profile import load_profile
from x2w_sim.faults.cases import TOLERATED, draw_fault
from x2w_sim.faults.verdict import FaultRun, broken_promises
from x2w_sim.faults.virtual import run_virtual
from x2w_sim.seeds import TEST


def judge(run: FaultRun) -> dict[str, Any]:
    row = {"kind": run.fault.kind, "duration_s": run.ended_at - run.began_at, "broken": broken_promises(run)}
    row |= {"noticed_after_s": run.noticed_after_s, "back_after_s": run.back_after_s, "needed_go": bool(run.go_at)}
    if row["broken"]:
        print(row, flush=True)
    return row


def summarise(name: str, rows: list[dict[str, Any]]) -> dict[str, Any]:
    outages = [row for row in rows if row["kind"] not in TOLERATED]
    figures = {
        "faults": len(rows),
        "with_broken_promises": sum(bool(row["broken"]) for row in rows),
        "latest_notice_s": max(row["noticed_after_s"] or 0 for row in outages),
        "latest_return_s": max(row["back_after_s"] or 0 for row in outages),
    }
    print(name, figures, flush=True)
    return figures | {"runs": rows}


def measure(quick: bool) -> dict[str, Any]:
    robot = RobotModel(load_profile())
    with tempfile.TemporaryDirectory() as folder, closing(LiveFaults(Path(folder))) as live:
        real = [judge(live.run(draw_fault(seed, LIVE_KINDS))) for seed in TEST[: 10 if quick else 30]]
    figures = {"real": summarise("real", real)}
    virtual = [judge(run_virtual(robot, draw_fault(seed), seed)) for seed in TEST[30 : 41 if quick else 200]]
    return figures | {"virtual": summarise("virtual", virtual)}


if __name__ == "__main__":
    results = run_benchmark(__doc__, measure)
    sys.exit(any(results[clock]["with_broken_promises"] for clock in ("real", "virtual")))
