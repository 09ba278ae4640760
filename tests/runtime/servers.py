"""The real service in this process, around a policy that tests can steer."""

import asyncio
import threading

import grpc
import numpy as np

from x2w_policy_server.serving.dispatcher import Dispatcher, Results
from x2w_policy_server.serving.metrics import Metrics
from x2w_policy_server.serving.service import PolicyService
from x2w_proto.contract import CameraSpec, Contract

CONTRACT = Contract(
    robot="toy",
    state_names=("a.position", "b.position", "wheel.velocity"),
    action_names=("a.position", "b.position", "wheel.velocity"),
    cameras=(CameraSpec(name="head", width=32, height=32),),
)
LOOP = asyncio.new_event_loop()
threading.Thread(target=LOOP.run_forever, daemon=True).start()


class Server:
    """Its policy always answers with `action`."""

    max_batch, is_ready, checkpoint = 1, True, "first"

    def __init__(self, action=(1.0, 2.0, 3.0), contract=CONTRACT, port=0, max_rate_hz=1e6):
        self.contract, self.action, self.requests = contract, action, []
        self.thawed = threading.Event()
        self.thawed.set()
        self._server, self.port = asyncio.run_coroutine_threadsafe(self._start(port, max_rate_hz), LOOP).result()
        self.address = f"127.0.0.1:{self.port}"

    async def infer(self, requests):
        self.requests.extend(requests)
        while not self.thawed.is_set():
            await asyncio.sleep(0.005)
        return Results([np.tile(self.action, (self.contract.horizon, 1))], self.checkpoint, 0.0)

    def close(self):
        self.thawed.set()
        asyncio.run_coroutine_threadsafe(self._server.stop(0), LOOP).result()
        LOOP.call_soon_threadsafe(self._dispatching.cancel)

    async def _start(self, port, max_rate_hz):
        server = grpc.aio.server()
        dispatcher = Dispatcher(self, metrics := Metrics(), 0.0)
        self._dispatching = asyncio.create_task(dispatcher.run())
        PolicyService(dispatcher, metrics, max_rate_hz).add_to(server)
        port = server.add_insecure_port(f"127.0.0.1:{port}")
        await server.start()
        return server, port
