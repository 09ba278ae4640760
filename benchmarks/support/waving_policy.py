"""The waving policy, for `policy-server`. While the file that X2W_NAN_FLAG names exists, its chunks are NaN.

The prompt is the monotonic time at which the run began.
"""

import os
import time
from pathlib import Path

from x2w_hw.profile import load_profile
from x2w_sim.faults.cases import waving_chunk


class WavingPolicy:
    def __init__(self):
        self._profile, self._flag = load_profile(), Path(os.environ["X2W_NAN_FLAG"])
        self.contract = self._profile.contract

    def infer(self, request):
        seconds = time.monotonic() - float(request.prompt) if request.prompt[0].isdigit() else 0.0
        chunk = waving_chunk(self._profile, seconds, self.contract.horizon)
        return chunk * (float("nan") if self._flag.exists() else 1)
