"""One of two processes that train together. They meet through a file, and talk over loopback."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

SHARDED = {"steps": 3, "activation_checkpointing": True, "micro_batch_size": 3}
SHARDED |= {"validation_share": 0.01, "validate_every": 2, "validation_batches": 1}


def launch(dataset, folder, device):
    """Returns what each process saw."""
    workers = [
        subprocess.Popen(
            [sys.executable, "-m", "learning.training.two_processes", dataset, folder, device],
            cwd=Path(__file__).parents[2],
            env=os.environ
            | {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2"}
            | {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"},
        )
        for rank in "01"
    ]
    try:
        assert [worker.wait(timeout=300) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()
    return [json.loads((folder / f"{rank}.json").read_text()) for rank in "01"]


def main(dataset, folder, device):
    from accelerate import PartialState
    from torch import distributed

    from learning.training.squares import run
    from x2w_learning.training.learner import Learner

    rank, seen, step = int(os.environ["RANK"]), {}, Learner.step
    backend = "gloo" if device == "cpu" else "nccl"
    distributed.init_process_group(backend, f"file://{folder}/meeting", rank=rank, world_size=2)
    PartialState.destroy_process_group = lambda _: None  # all the runs share one start-up

    def watched(learner, parts):
        if learner.steps_done == 1 and seen.pop("interrupt", False):
            raise KeyboardInterrupt
        state = [*learner._parameters.values(), *(each["momentum"] for each in learner._muon.state.values())]
        seen["share_held"] = sum(each.to_local().numel() for each in state) / sum(each.numel() for each in state)
        seen.setdefault("samples", [len(batch.chunks) for batch in parts])
        return step(learner, parts)

    def train(name, **changes):
        reports = run(dataset, folder / name, **SHARDED | {"device": device} | changes)
        seen[name] = [[report.done, report.flow_loss, report.validation_loss] for report in reports[1:]]

    Learner.step = watched
    train("unbroken")
    seen["interrupt"] = True
    with suppress(KeyboardInterrupt):
        train("resumed", save_every_s=0)
    if rank == 0:
        shutil.copytree(folder / "resumed", folder / "for_one_process")
    train("resumed")
    lora = {"start_from": str(folder / "unbroken"), "lora_rank": 2, "bfloat16": True}
    train("lora", **lora, activation_checkpointing=False, micro_batch_size=None)
    (folder / f"{rank}.json").write_text(json.dumps(seen))
    distributed.destroy_process_group()


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3])
