"""Serves the waving policy: `waving_server.py PORT FLAG`. While the file FLAG exists, its chunks are NaN.

The prompt is the monotonic time at which the run began.
"""

import sys
import time
from pathlib import Path

from x2w_hw.profile import load_profile
from x2w_policy_server.server import serve
from x2w_sim.faults.cases import waving_chunk
from x2w_sim.rollout import profile_contract


class WavingPolicy:
    def __init__(self, flag):
        self._profile, self._flag = load_profile(), flag
        self.contract = profile_contract(self._profile)

    def infer(self, request):
        seconds = time.monotonic() - float(request.prompt) if request.prompt[0].isdigit() else 0.0
        return waving_chunk(self._profile, seconds, self.contract.horizon) * (
            float("nan") if self._flag.exists() else 1
        )


if __name__ == "__main__":
    serve(WavingPolicy(Path(sys.argv[2])), f"127.0.0.1:{sys.argv[1]}", lambda address: print(address, flush=True))
