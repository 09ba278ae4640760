import pytest

from runtime.operated import Operated
from x2w_episodes.frame import Label
from x2w_hw.procedure import choose_procedure, find_procedure
from x2w_proto.errors import InputError

TEA = """
[[subtasks]]
name = "fetch"
prompt = "fetch the cup"
time_limit_s = 2
notes = "Put a cup on the shelf."

[[subtasks]]
name = "pour"
prompt = "pour the tea"
time_limit_s = 5
start = { head_yaw = 0.3 }
"""


@pytest.fixture
def read(profile, tmp_path):
    def read(text, name="tea.toml", encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding)
        return find_procedure(profile, str(tmp_path / name))

    return read


def test_next_changes_the_prompt_without_a_stop_and_binds_each_correction_to_its_own(robot, read):
    run = Operated(robot, read(TEA)).press("take_over", 0.3).press("release", 1)
    events = run.kinds
    assert run.press("next", 0.5).kinds == events and run.queries[-1].prompt == "pour the tea"
    assert len(run.queries[-1].prefix)
    run.press("take_over", 0.5)
    corrections = [(row.subtask, row.prompt) for row in run.rows if row.label is Label.INTERVENTION]
    assert corrections[:18] == [("fetch", "fetch the cup")] * 18 and set(corrections[18:]) == {("pour", "pour the tea")}
    assert run.press("next", 0.2).holder == "hold"
    result = run.runtime.result(run.loop.now)
    assert (result.success, result.subtasks) == (True, {"fetch": True, "pour": True})


def test_time_limit_counts_only_the_policy_and_holds(robot, read):
    run = Operated(robot, read(TEA)).press("take_over", 2).press("release", 1.5)
    assert run.holder == "policy"
    assert run.run(1).holder == "hold" and "time limit of 2 s" in run.runtime.authority.cause
    assert run.run(0.5).press("go", 1).holder == "policy"
    assert run.press("next").runtime.progress.results() == {"fetch": False}


def test_retry_restarts_the_clock_and_marks_can_be_changed_until_saving(robot, read):
    run = Operated(robot, read(TEA)).run(1).press("retry", 1.5)
    assert run.holder == "policy"
    progress = run.press("success").press("failure").press("save").runtime.progress
    assert (progress.success, progress.ending) == (False, "save")


def test_home_goes_to_the_present_subtasks_start(robot, read):
    run = Operated(robot, read(TEA), policy=False).press("take_over").press("next").press("release", 0.5)
    assert run.runtime.authority.is_ready and "head_yaw" in run.runtime.away_from_start
    assert run.press("home", 1.5).commanded[4] == pytest.approx(0.3, abs=0.01)


@pytest.mark.parametrize("button", ["next", "success", "failure", "save"])
def test_press_before_an_episode_has_begun_marks_nothing(robot, read, button):
    run = Operated(robot, read(TEA), policy=False).press(button)
    progress = run.runtime.progress
    assert (run.runtime.refusal, progress.index, progress.success, progress.ending) == (
        "this episode has not begun",
        0,
        None,
        None,
    )


def test_each_outcome_holds_and_what_follows_it_is_recorded_only_after_a_retry(robot):
    run = Operated(robot).press("next", 1)
    recorded = len(run.rows)
    assert run.holder == "hold" and run.press("take_over", 0.3).press("release", 1).holder == "policy"
    assert run.press("next", 1).holder == "hold" and len(run.rows) == recorded
    assert len(run.press("retry").press("go", 1).rows) > recorded and run.runtime.progress.success is None


def test_file_takes_the_zones_that_it_names_or_is_named_after(read):
    assert [read(TEA).profile_task, read(f'keep_out = "fold"\n{TEA}').profile_task] == [None, "fold"]
    assert read('prompt = "fold it"\ntime_limit_s = 3', "fold.toml").profile_task == "fold"


def test_file_from_windows_reads_the_same(read):
    assert read(TEA.replace("\n", "\r\n"), "tea.TOML", "utf-8-sig") == read(TEA)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "needs prompt and time_limit_s, or subtasks"),
        (f'prompt = "tea"\n{TEA}', "has no prompt of its own"),
        (TEA.replace('"pour"', '"fetch"'), '"fetch" stands 2 times'),
        (TEA.replace("head_yaw = 0.3", "head_yaw = 3.0"), 'start of "pour", "head_yaw" is outside its range'),
        (TEA.replace("time_limit_s = 2", "time_limit = 2"), "time_limit"),
        (TEA.replace("= 2", "= inf"), "finite"),
        (f'keep_out = "kitchen"\n{TEA}', 'unknown task "kitchen"'),
        (f"keep_out = []\n{TEA}", "the controller reads only the profile"),
        (f"format_version = 2\n{TEA}", "format_version"),
    ],
)
def test_bad_file_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_options_choose_and_reword_a_subtask(profile, read, tmp_path):
    read(TEA)
    task = str(tmp_path / "tea.toml")
    assert [(each.name, each.prompt) for each in choose_procedure(profile, task, "pour", "tip it").subtasks] == [
        ("pour", "tip it")
    ]
    with pytest.raises(InputError, match="It has: fetch, pour"):
        choose_procedure(profile, task, "drink", None)
    with pytest.raises(InputError, match="--subtask"):
        choose_procedure(profile, task, None, "tip it")
