"""A loop of your own: `python examples/own_robot.py [HOST:PORT]`, beside `policy-server --ckpt demo`."""

import sys
import time

import numpy as np

from x2w_runtime import Client

RATE_HZ, SECONDS = 50, 3


class PretendRobot:
    """Put your own here. This one goes wherever it is told, and its cameras see noise."""

    def __init__(self, cameras: list[str], state_names: tuple[str, ...]) -> None:
        self._cameras, self._random = cameras, np.random.default_rng(0)
        self.values = dict.fromkeys(state_names, 0.0)

    def images(self) -> dict[str, np.ndarray]:
        return {name: self._random.integers(256, size=(120, 160, 3), dtype=np.uint8) for name in self._cameras}

    def send(self, action: dict[str, float]) -> None:
        self.values |= action


def main(servers: list[str]) -> None:
    with Client(servers or "127.0.0.1:50051", prompt="fold the cloth") as client:
        contract = client.contract
        robot = PretendRobot([camera.name for camera in contract.cameras], contract.state_names)
        for step in range(1, SECONDS * RATE_HZ + 1):
            action = client.step(robot.images(), [robot.values[name] for name in contract.state_names])
            robot.send(dict(zip(contract.action_names, action, strict=True)))
            if step % RATE_HZ == 0:
                print(client.state, client.cause, f"{contract.action_names[0]} = {action[0]:.3f}")
            time.sleep(1 / RATE_HZ)


if __name__ == "__main__":
    main(sys.argv[1:])
