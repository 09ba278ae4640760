"""Serves a policy whose chunk shows what it was asked. The prompt "wait" blocks it until a line arrives on stdin."""

import sys

import numpy as np

from x2w_policy_server.server import serve
from x2w_proto.contract import CameraSpec, Contract
from x2w_proto.errors import InputError
from x2w_proto.images import decode_image

CAMERA = CameraSpec(name="head", width=32, height=32)
CONTRACT = Contract(robot="toy", state_names=("a", "b"), action_names=("state", "red", "seed"), cameras=(CAMERA,))


class EchoPolicy:
    contract = CONTRACT
    calls = 0

    def infer(self, request):
        self.calls += 1
        if request.prompt == "wait":
            print("waiting", flush=True)
            sys.stdin.readline()
        red = decode_image(request.images["head"], CAMERA)[0, 0, 0]
        chunk = np.tile(np.float32([request.state[1], red, request.noise_seed]), (CONTRACT.horizon, 1))
        chunk[: len(request.prefix)] = request.prefix
        return chunk


if __name__ == "__main__":
    policy = EchoPolicy()
    try:
        serve(policy, sys.argv[1], lambda address: print(address, policy.calls, flush=True))
    except InputError as error:
        sys.exit(str(error))
