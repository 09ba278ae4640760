"""xr2-5b with random weights, for `policy-server --ckpt python://`. As a checkpoint it would take 20 GB of disk."""

import torch
from model_sizes import random_model

from x2w_policy_server.serving.settings import Execution
from x2w_policy_server.xr2_policy import XR2Policy


class FullSize(XR2Policy):
    def __init__(self):
        super().__init__(random_model("xr2-5b"), Execution(), torch.device("cuda"))
