"""Whole episodes in the lockstep harness."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from x2w_hw.model import RobotModel
from x2w_hw.profile import Profile
from x2w_proto.contract import CameraSpec, Contract
from x2w_runtime.report import EpisodeResult
from x2w_runtime.runtime import Runtime
from x2w_runtime.settings import Settings
from x2w_sim.fold.expert import ScriptedFolder
from x2w_sim.fold.scene import FoldScene
from x2w_sim.fold.setup import draw_setup
from x2w_sim.harness import DelayedLink, Lockstep, Planner, Tick
from x2w_sim.rendering import Renderer
from x2w_sim.tasks import simulated_task


@dataclass(frozen=True)
class Conditions:
    task: str
    round_trip_s: float
    settings: Settings
    moved_share: float = 0.0
    jitter: float = 0.0


@dataclass(frozen=True)
class Rollout:
    result: EpisodeResult
    ticks: list[Tick]
    motion_start_tick: int


def profile_contract(profile: Profile) -> Contract:
    """The contract of a policy that takes all that this robot offers, as it is."""
    return Contract(
        robot=profile.name,
        state_names=profile.layout.state_names,
        action_names=profile.layout.action_names,
        cameras=tuple(CameraSpec(name=each.name, width=each.width, height=each.height) for each in profile.cameras),
    )


class Stage:
    """Keeps what is slow to make from one episode to the next."""

    def __init__(self, profile: Profile, conditions: Conditions) -> None:
        self.robot = RobotModel(profile)
        self.task = simulated_task(profile, conditions.task)
        self._conditions = conditions
        self._renderer = Renderer.for_cameras(self.scene(0).visible, profile.cameras)

    def scene(self, seed: int) -> FoldScene:
        return FoldScene(self.robot.profile, draw_setup(self.robot.profile, seed, self._conditions.moved_share))

    def begin(self, seed: int, contract: Contract, planner_for: Callable[[FoldScene], Planner]) -> Lockstep[FoldScene]:
        scene = self.scene(seed)
        runtime = Runtime(
            self.robot, contract, self._conditions.task, self.task.prompt, self._conditions.settings, seed
        )
        link = DelayedLink(planner_for(scene), self._conditions.round_trip_s, self._conditions.jitter, seed)
        capture = partial(self._renderer.capture, scene.visible, self.robot.profile.cameras)
        return Lockstep(self.robot, scene, capture, runtime, link)

    def begin_scripted(self, seed: int) -> Lockstep[FoldScene]:
        contract = profile_contract(self.robot.profile)
        return self.begin(seed, contract, lambda scene: ScriptedFolder(self.robot, scene, contract.horizon))

    def finish(self, seed: int, loop: Lockstep[FoldScene]) -> Rollout:
        """Run until the task succeeds or its time is up."""
        ticks, scene = [], loop.scene
        while not scene.success and loop.now < self.task.time_limit_s:
            ticks.append(loop.advance())
        result = EpisodeResult(
            seed,
            scene.success,
            loop.now,
            scene.world.judge.violations,
            tuple(loop.runtime.executor.events),
            scene.verdict,
        )
        return Rollout(result, ticks, loop.runtime.executor.motion_start_tick)

    def close(self) -> None:
        self._renderer.close()
