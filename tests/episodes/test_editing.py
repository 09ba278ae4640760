import shutil
from dataclasses import replace

import av
import numpy as np
import pytest
from typer.testing import CliRunner

from episodes.foreign import CAMERA_KEYS, LENGTH, TASK, number_in, values, write_corpus, write_video
from episodes.samples import SCHEMA, assert_holds, assert_same, make_frames, read_json, save, snapshot
from x2w_cli.data import app
from x2w_episodes.reader import Dataset
from x2w_episodes.writer import DatasetWriter
from x2w_proto.errors import InputError


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def packets(clip):
    with av.open(str(clip.path)) as container:
        return [bytes(packet) for packet in container.demux() if packet.size]


def numbers(episode):
    return [number_in(image) for image in episode.frames("head")]


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    path = tmp_path_factory.mktemp("ours")
    with DatasetWriter(path, SCHEMA) as writer:
        for seed, success in enumerate([True, False, None]):
            writer.save_episode(make_frames(seed), seed=seed, success=success)
    return path


@pytest.fixture(scope="module", params=["h264", "av1"])
def corpus(request, tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus"), request.param)


def test_round_trip_keeps_rows_packets_and_statistics_and_can_be_appended_to(ours, tmp_path):
    before = snapshot(ours)
    assert "all video copied" in run("convert", ours, tmp_path / "old", "--to", "v2.1")
    run("convert", tmp_path / "old", tmp_path / "new", "--to", "v3")
    assert snapshot(ours) == before
    assert (tmp_path / "old/videos/chunk-000/observation.images.head/episode_000002.mp4").exists()
    for copy in (Dataset(tmp_path / "old"), Dataset(tmp_path / "new")):
        assert copy.episode(1).rows.equals(Dataset(ours).episode(1).rows)
        assert packets(copy.episode(1).clips["head"]) == packets(Dataset(ours).episode(1).clips["head"])
        assert [record.success for record in copy.records] == [True, False, None]
        np.testing.assert_equal(copy.statistics(), Dataset(ours).statistics())
        np.testing.assert_equal(list(copy.episode_statistics()), list(Dataset(ours).episode_statistics()))
    save(tmp_path / "new", [7])
    assert_holds(tmp_path / "new", [0, 1, 2, 7])
    with pytest.raises(InputError, match=r"it is v2\.1"):
        save(tmp_path / "old", [7])


def test_merge_of_more_episodes_than_one_table_holds_can_be_appended_to(ours, tmp_path):
    run("edit", *[ours] * 18, "--out", tmp_path / "out", "--drop", "0,2")
    save(tmp_path / "out", [7])
    assert_holds(tmp_path / "out", [1, *[0, 1, 2] * 17, 7])
    merged = Dataset(tmp_path / "out")
    indices = np.concatenate([merged.episode(number).column("index") for number in range(len(merged))])
    assert indices.ravel().tolist() == list(range(merged.info.total_frames))
    assert merged.statistics()["index"]["mean"] == pytest.approx(indices.mean())


def test_split_prompts_and_outcomes(ours, tmp_path):
    options = ["--split", f"failure={tmp_path}/b", "--prompt", "2=a=b", "--reword", "reach=grasp"]
    run("edit", ours, "--out", tmp_path / "a", *options, "--outcome", "0-1=unknown", "--outcome", "2=success")
    kept, split = Dataset(tmp_path / "a"), Dataset(tmp_path / "b")
    assert [(each.seed, each.success) for each in kept.records + split.records] == [(0, None), (2, True), (1, None)]
    assert kept.episode(0).prompts == ("grasp", "grasp", "plie n° 0", "plie n° 0")
    assert kept.episode(1).prompts == ("a=b",) * 6
    assert kept.wordings() == {"grasp", "plie n° 0", "a=b"}


def test_trimmed_lossless_video_stays_exact_and_times_begin_at_zero(ours, tmp_path):
    assert "encoded again" in run("edit", ours, "--out", tmp_path / "out", "--keep", "2", "--trim", "2=1:-1")
    dataset = Dataset(tmp_path / "out")
    episode = dataset.episode(0)
    assert_same(episode, make_frames(2)[1:-1])
    for key in ("timestamp", "capture_time"):
        assert episode.column(key)[:, 0] == pytest.approx(np.arange(4) / 30)
    assert dataset.statistics()["action"]["mean"] == pytest.approx(episode.action.mean(axis=0), abs=1e-6)


def test_cuts_are_exact_and_only_those_off_a_keyframe_are_encoded(corpus, tmp_path):
    cuts = [range(20, 40), range(23, 31), range(60, 80), range(2)]
    options = [word for cut in cuts for word in ("--trim", f"1={cut.start}:{cut.stop}")]
    said = run("edit", corpus, "--out", tmp_path / "out", "--keep", "1", *options)
    edited = Dataset(tmp_path / "out")
    has_b_frames = edited.info.features[CAMERA_KEYS[0]].info["video.codec"] == "h264"
    assert said.endswith("of them: 1, 3\n" if has_b_frames else "of them: 1\n")
    for number, cut in enumerate(cuts):
        rows = [LENGTH + frame for frame in cut]
        assert numbers(edited.episode(number)) == rows
        assert np.array_equal(edited.episode(number).state, values(rows))
    assert packets(edited.episode(0).clips["head"]) == packets(Dataset(corpus).episode(1).clips["head"])[20:40]
    assert edited.episode(2).prompts == (TASK,) * 2 + ("Fold the shirt.",) * 14 + (TASK,) * 4


def test_what_we_do_not_know_is_kept_and_markers_outlast_a_new_prompt(corpus, tmp_path):
    source = shutil.copytree(corpus, tmp_path / "source")
    (source / "meta/modality.json").write_text("{}")
    assert "meta/modality.json" in run("convert", source, tmp_path / "new", "--to", "v3")
    run("edit", tmp_path / "new", "--out", tmp_path / "old", "--drop", "0", "--prompt", "all=Fold.", "--to", "v2.1")
    edited, original = Dataset(tmp_path / "old"), Dataset(corpus).episode(1)
    episode, info = edited.episode(0), read_json(tmp_path / "old/meta/info.json")
    assert episode.rows.select(["force", "action"]).equals(original.rows.select(["force", "action"]))
    assert (info["site"], info["features"]["force"]["unit"]) == ("laundry", "N")
    assert (edited.records[0].model_extra, episode.segments[0]["annotator"]) == ({"operator": "op1"}, 7)
    assert (set(episode.prompts), episode.marked.tolist()) == ({"Fold."}, original.marked.tolist())
    assert edited.statistics()["force"]["max"].tolist() == [[159, 0], [0, -80]]
    assert edited.statistics()[CAMERA_KEYS[0]]["count"] == LENGTH // 10
    assert (tmp_path / "old/meta/modality.json").read_text() == "{}"


def test_failure_half_way_leaves_nothing(corpus, tmp_path):
    source = shutil.copytree(corpus, tmp_path / "source")
    write_video(Dataset(source).episode(1).clips["head"].path, "h264", range(LENGTH - 1))
    with pytest.raises(InputError, match="79 of the episode's 80 frames"):
        run("edit", source, "--out", tmp_path / "a", "--split", f"1={tmp_path}/b")
    assert list(tmp_path.iterdir()) == [source]


def test_what_a_kill_left_is_cleared(ours, tmp_path):
    (tmp_path / ".out.partial/out/meta").mkdir(parents=True)
    (tmp_path / ".out.partial/out/meta/stats.json").write_text("{")
    run("convert", ours, tmp_path / "out", "--to", "v3")
    assert list(tmp_path.iterdir()) == [tmp_path / "out"]
    assert Dataset(tmp_path / "out").statistics()["index"]["count"] == 15


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("--drop", "3", "run from 0 to 2"),
        ("--drop", "2-1", "run from 0 to 2"),
        ("--drop", "first", 'can\'t read "first"'),
        ("--drop", "all", "No episode is left"),
        ("--split", "interrupted=b", "No episode is left for b"),
        ("--trim", "0=1:9", "which has 4 frames"),
        ("--trim", "0=3:1", "which has 4 frames"),
        ("--trim", "0=1-3", "such as 30:400"),
        ("--prompt", "fold", "It takes EPISODES=TEXT"),
        ("--outcome", "0=good", "success, failure, unknown"),
        ("--reword", "raech=grasp", "which no episode has"),
    ],
)
def test_bad_option_is_refused(ours, tmp_path, option, value, message):
    with pytest.raises(InputError, match=message):
        run("edit", ours, "--out", tmp_path / "out", option, value)


def test_used_folder_and_unlike_datasets_are_refused(ours, tmp_path):
    save(tmp_path / "slow", [0], replace(SCHEMA, fps=10))
    with pytest.raises(InputError, match="its fps is 10, not 30"):
        run("edit", ours, tmp_path / "slow", "--out", tmp_path / "out")
    with pytest.raises(InputError, match="exists already"):
        run("convert", ours, tmp_path / "slow", "--to", "v3")
    with pytest.raises(InputError, match="inside the dataset"):
        run("convert", ours, ours / "copy", "--to", "v3")
