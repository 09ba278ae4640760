"""The loop as on a robot: the test records what it is asked to, and an outside trainer stands in for ours."""

import json
import shlex
import sys

import numpy as np
import pytest

from x2w_episodes.frame import Control, Frame
from x2w_episodes.reader import Dataset
from x2w_episodes.writer import DatasetWriter
from x2w_learning.dagger.history import read_history
from x2w_learning.dagger.on_robot import OperatorNeeded
from x2w_learning.dagger.plan import Extent, Plan
from x2w_learning.dagger.rounds import Rounds
from x2w_proto.errors import InputError, X2WError
from x2w_runtime.rows import recording_schema

TASK = "".join(f'[[subtasks]]\nname = "{name}"\nprompt = "{name} it"\ntime_limit_s = 9\n' for name in ("open", "shut"))
TRAINER = """
import json, os, pathlib, sys
told = {name: os.environ[f"X2W_{name}"] for name in ("DATA", "FROM", "ROUND", "OUT")}
pathlib.Path(told["OUT"], "told.json").write_text(json.dumps(told | {"words": sys.argv[1:]}))
pathlib.Path(told["OUT"], "policy.txt").write_text(f"openpi://127.0.0.1:800{told['ROUND']}\\n")
"""
POLICY, OPERATOR = Control.POLICY, Control.OPERATOR
CORRECTED = [POLICY] * 5 + [OPERATOR] * 14 + [POLICY] * 3


class Site:
    def __init__(self, profile, folder):
        self.profile, self.out, self.news = profile, folder / "run", []
        (folder / "door.toml").write_text(TASK)
        (folder / "trainer.py").write_text(TRAINER)
        self.record(folder / "expert", {"open": [OPERATOR] * 6}, True, in_rollout=False)
        trainer = shlex.join([sys.executable, str(folder / "trainer.py"), "$HOME; x"])
        self.options = {"task": str(folder / "door.toml"), "base": "openpi://127.0.0.1:8000", "trainer": trainer}
        self.options |= {"data": [str(folder / "expert")], "is_real": True, "budget": 4, "validation_episodes": 2}

    def record(self, path, controls, success, *, in_rollout=True, jump=0.0, served=""):
        profile, random, frames = self.profile, np.random.default_rng(0), []
        for name, control in ((name, control) for name, each in controls.items() for control in each):
            action = np.append(profile.per_joint("home") + 0.002 * len(frames), np.zeros(3))
            action[4] += jump * (len(frames) % 2)
            images = {
                each.name: random.integers(256, size=(each.height, each.width, 3), dtype=np.uint8)
                for each in profile.cameras
            }
            state = np.pad(action[:22], (0, 67))
            frames.append(
                Frame(state, action, images, f"{name} it", None, control, name, served, in_rollout=in_rollout)
            )
        with DatasetWriter(path, recording_schema(profile)) as writer:
            writer.save_episode(frames, success=success)

    def try_out(self, number, *successes):
        for success in successes:
            self.record(self.out / f"round-{number}/trials", {"open": [POLICY] * 2, "shut": [POLICY] * 2}, success)

    def correct(self, number):
        for name in ("open", "shut", "shut", "shut"):
            self.record(self.out / f"round-{number}/corrections", {name: CORRECTED}, True)

    def run(self, rounds=2, **changes):
        plan = Plan.from_options(**self.options | changes)
        try:
            Rounds(self.profile, self.out, plan, Extent(rounds), lambda *news: self.news.append(news)).run()
        except OperatorNeeded as need:
            return str(need)
        return ""

    def told(self, number):
        return json.loads((self.out / f"round-{number}/checkpoint/told.json").read_text())


@pytest.fixture
def site(profile, tmp_path):
    return Site(profile, tmp_path)


def test_operator_is_told_what_each_subtask_needs_and_a_worse_policy_is_not_promoted(site):
    assert "Round 0 needs 2 more trials" in site.run()
    site.try_out(0, None, True)
    assert "needs 1 more trials" in site.run()
    site.try_out(0, False)
    asked = site.run(budget=4)
    assert '4 of "shut"' in asked and "--episodes 4 --subtask shut" in asked and "--subtask open" not in asked
    site.correct(1)
    assert '1 of "shut"' in site.run()
    site.correct(1)
    assert "--ckpt openpi://127.0.0.1:8001" in site.run()
    site.try_out(1, False, False)
    assert "Round 2 needs" in (asked := site.run()) and "--ckpt openpi://127.0.0.1:8000" in asked
    site.correct(2), site.correct(2), site.run(), site.try_out(2, True, False)
    assert site.run() == ""
    assert [each.promoted for each in read_history(site.out).rounds] == [True, False, True]
    assert (site.told(2)["FROM"], site.told(2)["words"]) == ("openpi://127.0.0.1:8000", ["$HOME; x"])


def test_outside_trainer_gets_only_sound_expert_rows(site):
    site.options |= {"floor": 0.25}
    site.run(), site.try_out(0, True, False), site.run(), site.correct(1)
    site.record(site.out / "round-1/corrections", {"shut": CORRECTED}, True, jump=1.0)
    site.run()
    exported = Dataset(site.told(1)["DATA"])
    assert [record.length for record in exported.records] == [6, 5, 5, 5, 5]
    assert {int(each) for number in range(5) for each in exported.episode(number).column("control")[:, 0]} == {OPERATOR}
    assert any("episode 4" in detail and "left out" in detail for *_, detail in site.news)
    assert len(Dataset(site.out / "round-1/corrections")) == 5


def test_trial_with_a_takeover_has_failed(site):
    site.run(), site.try_out(0, True)
    site.record(site.out / "round-0/trials", {"open": CORRECTED, "shut": [POLICY]}, True)
    site.run()
    helped = read_history(site.out).rounds[0].validation[1]
    assert (helped.success, helped.subtasks) == (False, {"open": False, "shut": True})


def test_only_trials_of_this_rounds_policy_on_the_whole_task_count(site):
    first, second, alone = site.out / "round-0/trials", site.out / "round-1/trials", {"open": [POLICY] * 2}
    site.options |= {"budget": 1, "validation_episodes": 1}
    site.run()
    site.record(first, {"open": [OPERATOR] * 2}, True, in_rollout=False)
    site.record(first, {"shut": [POLICY] * 2}, True)
    assert "1 in which no policy ran" in (asked := site.run()) and '1 that did not begin with "open"' in asked
    site.record(first, alone, False, served="base@1234")
    site.record(site.out / "round-1/corrections", {"open": CORRECTED}, True)
    site.record(second, alone, True, served="base@1234")
    assert "1 of an earlier round's policy, base@1234" in site.run()
    site.record(second, alone, False, served="new@5678")
    site.run()
    assert [[each.success for each in past.validation] for past in read_history(site.out).rounds[:2]] == [[False]] * 2


def test_failed_trainer_is_called_again_and_nothing_is_collected_twice(site, tmp_path):
    site.options |= {"floor": 0.25}
    site.run(), site.try_out(0, True, False), site.run(), site.correct(1)
    (tmp_path / "trainer.py").write_text("raise SystemExit(3)")
    with pytest.raises(X2WError, match="status 3"):
        site.run()
    (tmp_path / "trainer.py").write_text(TRAINER)
    assert "Round 1 needs 2 more trials" in site.run()


def test_trainer_that_names_no_policy_is_an_error(site, tmp_path):
    site.options |= {"floor": 0.25}
    site.run(), site.try_out(0, True, False), site.run(), site.correct(1)
    (tmp_path / "trainer.py").write_text(TRAINER + 'pathlib.Path(told["OUT"], "policy.txt").write_text(" ")')
    with pytest.raises(X2WError, match=r"policy\.txt empty"):
        site.run()


def test_best_follows_a_moved_folder_and_goes_when_a_server_is_better(site, tmp_path):
    site.options |= {"floor": 0.25}
    (tmp_path / "trainer.py").write_text(TRAINER.replace("policy.txt", "weights"))
    site.run(), site.try_out(0, True, False), site.run(), site.correct(1), site.run(), site.try_out(1, True, False)
    site.out = site.out.rename(tmp_path / "moved")
    assert f"--ckpt {site.out}/round-1/checkpoint" in site.run()
    assert (site.out / "best").resolve() == site.out / "round-1/checkpoint"
    (tmp_path / "trainer.py").write_text(TRAINER)
    site.correct(2), site.run(), site.try_out(2, True, True), site.run()
    assert site.told(2)["FROM"] == str(site.out / "round-1/checkpoint")
    assert not (site.out / "best").is_symlink()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"budget": 5}, "holds a run with budget 4, not 5"),
        ({"budget": 0}, "budget"),
        ({"floor": 0.6}, "floor"),
        ({"trainer": ""}, "Give --trainer"),
        ({"trainer": "no-such-trainer"}, "names no program"),
        ({"recipe": {"sampler": "best"}}, "sampler"),
    ],
)
def test_bad_or_changed_options_change_nothing(site, changes, cause):
    site.run()
    before = (site.out / "history.json").read_bytes()
    with pytest.raises(InputError, match=cause):
        site.run(**changes)
    assert (site.out / "history.json").read_bytes() == before
