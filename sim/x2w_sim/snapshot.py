"""A running simulator's scene, for whoever judges or films it. No policy sees this."""

from dataclasses import replace
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from x2w_proto.errors import X2WError
from x2w_proto.local_messages import VELOCITY
from x2w_proto.local_socket import connect
from x2w_proto.run_folder import SCENE
from x2w_runtime.report import EpisodeResult
from x2w_sim.fold.scene import FoldScene


class Snapshot(BaseModel):
    verdict: str
    limit_violations: int
    drive_velocities: list[float]
    qpos: list[float]

    @classmethod
    def of(cls, scene: FoldScene) -> Self:
        return cls(
            verdict=scene.verdict,
            limit_violations=scene.world.judge.violations,
            drive_velocities=scene.world.measured.values[VELOCITY].tolist(),
            qpos=scene.visible.data.qpos.tolist(),
        )


class SceneWatcher:
    def __init__(self, run_dir: Path, seed: int) -> None:
        self._peer = connect(run_dir, SCENE, ())
        self.seed = seed
        self.snapshots: list[Snapshot] = []
        """One for each camera frame."""

    def sees_success(self) -> bool:
        while packed := self._peer.receive_large():
            self.snapshots.append(Snapshot.model_validate_json(packed))
        if not self._peer.connected:
            raise X2WError("the simulator has exited.")
        return bool(self.snapshots) and not self.snapshots[-1].verdict

    def complete(self, result: EpisodeResult) -> EpisodeResult:
        if not self.snapshots:
            return result
        verdict, violations = self.snapshots[-1].verdict, self.snapshots[-1].limit_violations
        return replace(result, seed=self.seed, success=not verdict, limit_violations=violations, failure=verdict)

    def close(self) -> None:
        self._peer.close()
