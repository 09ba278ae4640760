import resource
import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import pytest
from benchmarks.support import numbered_recording

from cli.processes import PATIENCE_S, wait_for
from episodes.samples import SCHEMA, assert_holds, assert_same, make_frames, save
from x2w_episodes.encoding import Encoder
from x2w_episodes.frame import Control
from x2w_episodes.journal import KEPT, Journal
from x2w_episodes.reader import Dataset
from x2w_episodes.recorder import Recorder
from x2w_episodes.writer import DatasetWriter
from x2w_proto.contract import CameraSpec
from x2w_proto.errors import X2WError


def record(recorder, frames, seed=None):
    recorder.begin(seed)
    for frame in frames:
        recorder.add(frame)


def left_journal(path, frames):
    with DatasetWriter(path, SCHEMA) as writer:
        record(recorder := Recorder(writer), frames, 7)
        recorder.close()
    (journal,) = path.glob(f"*{KEPT}")
    return journal


def test_episode_keeps_who_had_control_and_what_the_policy_proposed(tmp_path):
    turns = [Control.POLICY, Control.OPERATOR, Control.HOLD] * 3
    frames = [
        replace(
            frame,
            control=control,
            in_rollout=True,
            proposed=frame.action + 1,
            checkpoint=f"v{n // 5}",
            subtask="fold",
            captured_at=(n, n + 0.5),
        )
        for n, (frame, control) in enumerate(zip(make_frames(0, 9), turns, strict=True))
    ]
    with DatasetWriter(tmp_path, SCHEMA) as writer:
        record(recorder := Recorder(writer), frames)
        assert recorder.end(False).result(PATIENCE_S) == 0
        episode = Dataset(tmp_path).episode(0)
        recorder.close()
    assert_same(episode, frames)
    assert (episode.success, episode.interrupted) == (False, False)
    assert episode.column("control")[:, 0].tolist() == turns
    assert episode.column("intervention")[:, 0].tolist() == [False, True, False] * 3
    assert episode.column("checkpoint")[:, 0].tolist() == ["v0"] * 5 + ["v1"] * 4
    assert episode.column("capture_time")[8].tolist() == [8, 8.5]
    np.testing.assert_allclose(episode.column("proposed_action"), episode.action + 1)


def test_red_stays_red_in_a_large_video_that_can_be_read_from_any_keyframe(tmp_path):
    schema = replace(SCHEMA, cameras=(CameraSpec(name="head", width=1280, height=720),))
    colours = [(230, 20, 20), (20, 200, 40), (0, 0, 0), (255, 255, 255)] * 3
    frames = [
        replace(make_frames(0, 1)[0], images={"head": np.full((720, 1280, 3), each, np.uint8)}) for each in colours
    ]
    with DatasetWriter(tmp_path, schema) as writer:
        writer.save_episode(frames)
    np.testing.assert_allclose(
        [image[360, 640] for image in Dataset(tmp_path).episode(0).frames("head")], colours, atol=4
    )
    with av.open(next(tmp_path.rglob("*.mp4"))) as video:
        assert [packet.pts * packet.time_base * 30 for packet in video.demux() if packet.is_keyframe] == [0, 10]


def test_journal_that_is_cut_anywhere_gives_its_whole_rows_and_is_marked(tmp_path):
    journal = left_journal(tmp_path / "live", frames := make_frames(7, 12))
    data, lengths = journal.read_bytes(), []
    for size in (0, 20, len(data) // 2, len(data) - 1, len(data)):
        copy = shutil.copytree(tmp_path / "live", tmp_path / str(size))
        (copy / journal.name).write_bytes(data[:size] + bytes(100))  # after a power cut, a file can end in zeros
        save(copy, [1])
        *recovered, _ = map(Dataset(copy).episode, range(len(Dataset(copy))))
        for episode in recovered:
            assert (episode.seed, episode.interrupted, episode.success) == (7, True, None)
            assert_same(episode, frames[: len(episode)])
        lengths.append(sum(map(len, recovered)))
    assert lengths[:2] == [0, 0]
    assert 5 <= lengths[2] <= 7
    assert lengths[3] >= 11
    assert lengths[4] == 12


@pytest.mark.parametrize(("at", "recovered"), [(12, []), (20_000, [0])])
def test_journal_that_is_damaged_before_its_end_is_kept(tmp_path, at, recovered):
    data = bytearray((journal := left_journal(tmp_path, make_frames(7, 15))).read_bytes())
    data[at] ^= 1
    journal.write_bytes(data)
    with DatasetWriter(tmp_path, SCHEMA) as writer:
        assert (writer.recovered, [path.read_bytes() for path in writer.damaged]) == (recovered, [data])


def test_journal_that_outlived_its_commit_is_not_saved_twice(tmp_path):
    data = (journal := left_journal(tmp_path, make_frames(7))).read_bytes()
    with DatasetWriter(tmp_path, SCHEMA) as writer:
        assert writer.recovered == [0]
    journal.write_bytes(data)
    save(tmp_path, [1])
    assert_holds(tmp_path, [7, 1])


def test_slow_encoder_is_reported_at_once_and_costs_images_but_no_row(tmp_path, monkeypatch):
    may_go, encode, frames = threading.Event(), Encoder.encode, make_frames(0, 40)
    monkeypatch.setattr(Encoder, "encode", lambda *given: may_go.wait(PATIENCE_S) and encode(*given))
    with DatasetWriter(tmp_path, SCHEMA) as writer:
        record(recorder := Recorder(writer), frames)
        assert recorder.rows_without_images
        saved = recorder.end()
        assert "too slow" in recorder.problem
        may_go.set()
        episode = Dataset(tmp_path).episode(0) if saved.result(PATIENCE_S) == 0 else None
        recorder.close()
    assert np.array_equal(episode.state, [frame.state for frame in frames])
    assert episode.column("gap").sum() == recorder.rows_without_images
    for image, frame, is_gap in zip(episode.frames("head"), frames, episode.column("gap")[:, 0], strict=True):
        assert np.array_equal(image, frame.images["head"]) != is_gap


def test_full_disk_is_reported_and_what_came_before_is_recovered(tmp_path):
    save(tmp_path, [0])
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with DatasetWriter(tmp_path, SCHEMA) as writer:
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, limits[1]))
        try:
            record(recorder := Recorder(writer), frames := make_frames(1, 15))
            assert "File too large" in wait_for(lambda: recorder.failure)
            assert isinstance(recorder.end().exception(PATIENCE_S), X2WError)
            recorder.close()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert_holds(tmp_path, [0])
    DatasetWriter(tmp_path, SCHEMA).close()
    episode = Dataset(tmp_path).episode(1)
    assert_same(episode, frames[: len(episode)])


def test_next_episode_is_journalled_while_the_last_is_being_committed(tmp_path, monkeypatch):
    may_go, replace_file, ended, end = threading.Event(), Path.replace, [], Journal.end
    with DatasetWriter(tmp_path, SCHEMA) as writer:
        monkeypatch.setattr(Path, "replace", lambda *given: may_go.wait(PATIENCE_S) and replace_file(*given))
        monkeypatch.setattr(Journal, "end", lambda *given, **how: ended.append(end(*given, **how)))
        recorder = Recorder(writer)
        saves = [record(recorder, make_frames(seed), seed) or recorder.end() for seed in (0, 1)]
        wait_for(lambda: len(ended) == 2)
        assert not any(saved.done() for saved in saves)
        may_go.set()
        recorder.close()
    assert_holds(tmp_path, [0, 1])


def test_kills_at_random_moments_lose_no_acknowledged_episode_and_shift_no_frame(tmp_path):
    script = (
        "import sys, pathlib, numpy, numbered_recording as n; trials = n.Trials(pathlib.Path(sys.argv[1]))\n"
        "for after_s in numpy.random.default_rng(0).uniform(0, 0.6, 12): trials.run(after_s)\n"
        "while not trials.acknowledged: trials.run(2.0)\n"
        "assert trials.finish()['episodes']"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], cwd=Path(numbered_recording.__file__).parent, check=True)
