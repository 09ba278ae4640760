"""Which policy serves: promotion, rollback, and a restart when its process dies."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence

from x2w_policy_server.serving.dispatcher import Results
from x2w_policy_server.serving.log import log
from x2w_policy_server.serving.metrics import Metrics
from x2w_policy_server.serving.settings import Execution, Source
from x2w_policy_server.serving.worker_handle import Worker
from x2w_proto.contract import Contract
from x2w_proto.errors import ContractError, InputError, X2WError
from x2w_proto.policy import ChunkRequest
from x2w_proto.rates import CHUNK_TIMEOUT_S

WATCH_EVERY_S = 0.05


class Deployment:
    """The previous policy stays warm for a rollback, until a promotion needs its memory. A batch has one policy."""

    def __init__(self, first: Worker, execution: Execution, metrics: Metrics) -> None:
        self.serving, self._execution, self._metrics = first, execution, metrics
        self.contract = first.contract
        self._previous: Worker | None = None
        self._last_request: ChunkRequest | None = None
        self._changing = asyncio.Lock()
        metrics.checkpoint.info({"name": first.name})

    @property
    def max_batch(self) -> int:
        return self.serving.max_batch

    @property
    def is_ready(self) -> bool:
        return self.serving.is_alive

    async def infer(self, requests: Sequence[ChunkRequest]) -> Results:
        results = await self.serving.infer(requests)
        if not isinstance(results.outcomes[-1], Exception):
            self._last_request = requests[-1]
        return results

    async def promote(self, source: Source) -> None:
        self._require_no_change()
        async with self._changing:
            if self._previous:
                await self._previous.close()
            self._switch_to(await self._vetted(source), "promoted")

    async def roll_back(self) -> None:
        self._require_no_change()
        async with self._changing:
            if not (previous := self._previous):
                raise InputError("there is nothing to roll back to: no checkpoint has been promoted.")
            self._switch_to(previous if previous.is_alive else await self._reloaded(previous), "rolled back")

    async def watch(self, on_readiness: Callable[[bool], Awaitable[None]]) -> None:
        """Raises if a policy that died can't be started again as it was."""
        while True:
            await asyncio.sleep(WATCH_EVERY_S)
            if self.is_ready:
                continue
            log("the policy died", logging.ERROR, checkpoint=self.serving.name, status=self.serving.process.returncode)
            await on_readiness(False)
            async with self._changing:
                if not self.is_ready:
                    await self.serving.close()
                    self._last_request = None  # it may be what killed the policy
                    self.serving = await self._reloaded(self.serving)
                    self._metrics.updates.labels("restarted").inc()
            await on_readiness(True)

    async def close(self) -> None:
        for worker in filter(None, (self.serving, self._previous)):
            await worker.close()

    def _require_no_change(self) -> None:
        if self._changing.locked():
            raise X2WError("another checkpoint is being loaded. Wait for it, or interrupt its `x2w promote`.")

    def _switch_to(self, worker: Worker, how: str) -> None:
        self.serving, self._previous = worker, self.serving
        self._metrics.updates.labels(how).inc()
        self._metrics.checkpoint.info({"name": worker.name})
        log(how, checkpoint=worker.name, previous=self._previous.name)

    async def _reloaded(self, closed: Worker) -> Worker:
        worker = await self._vetted(closed.source)
        if worker.name != closed.name:
            await worker.close()
            raise X2WError(f"{closed.name} has to be loaded again, but its files have changed to {worker.name}.")
        return worker

    async def _vetted(self, source: Source) -> Worker:
        worker = await Worker.start(source, self._execution, is_guest=self.is_ready)
        try:
            _require_same(self.contract, worker)
            if worker.chunk_s > CHUNK_TIMEOUT_S > self.serving.chunk_s:
                raise X2WError(f"{worker.name} takes {worker.chunk_s:.1f} s for a chunk, and no robot waits so long.")
            for outcome in (await worker.infer([self._last_request])).outcomes if self._last_request else ():
                if isinstance(outcome, Exception):
                    raise X2WError(f"given a robot's latest request, {outcome}")
        except BaseException:
            await worker.close()
            raise
        return worker


def _require_same(contract: Contract, worker: Worker) -> None:
    """Robots have checked the contract, and prepare their images by it, so a promotion can't change it."""
    for field in Contract.model_fields:
        serving, offered = getattr(contract, field), getattr(worker.contract, field)
        if isinstance(serving, tuple) and len(serving) == len(offered):
            serving, offered = next((pair for pair in zip(serving, offered, strict=True) if pair[0] != pair[1]), (0, 0))
        elif isinstance(serving, tuple):
            serving, offered = f"{len(serving)} entries", f"{len(offered)} entries"
        if serving != offered:
            raise ContractError(
                f"{worker.name} has another contract: its {field} has {offered}, where the robots use {serving}.\n"
                "To change the contract, start another server."
            )
