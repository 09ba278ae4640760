"""The real service in this process, around a policy that tests can steer."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np

from x2w_policy_server.server import PolicyService
from x2w_proto.contract import CameraSpec, Contract
from x2w_proto.v1 import policy_pb2_grpc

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

    def __init__(self, action=(1.0, 2.0, 3.0), contract=CONTRACT, port=0):
        self.contract, self.action, self.requests = contract, action, []
        self.thawed = threading.Event()
        self.thawed.set()
        self._server, self.port = asyncio.run_coroutine_threadsafe(self._start(port), LOOP).result()
        self.address = f"127.0.0.1:{self.port}"

    def infer(self, request):
        self.requests.append(request)
        self.thawed.wait()
        return np.tile(self.action, (self.contract.horizon, 1))

    def close(self):
        self.thawed.set()
        asyncio.run_coroutine_threadsafe(self._server.stop(0), LOOP).result()

    async def _start(self, port):
        server = grpc.aio.server()
        policy_pb2_grpc.add_PolicyServiceServicer_to_server(PolicyService(self, ThreadPoolExecutor(1)), server)
        port = server.add_insecure_port(f"127.0.0.1:{port}")
        await server.start()
        return server, port
