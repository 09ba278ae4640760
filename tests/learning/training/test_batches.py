import numpy as np
import pytest
import torch

from learning.training.squares import LAYOUT, SCHEMA, STATE, STILL_AT, every_frame, load, recipe
from x2w_episodes.reader import Dataset
from x2w_learning.training.batches import draw_batch, draw_flags, draw_flaws, draw_lighting
from x2w_learning.training.dataset_contract import dataset_contract, fit_camera
from x2w_learning.training.measurement import measure
from x2w_learning.training.recipe import Recipe, overridden
from x2w_learning.training.resident_set import ResidentSet
from x2w_policy_server.action_expert import OPEN_ROW, PREFIX_ROW
from x2w_policy_server.config import BYTES
from x2w_policy_server.model import XR2
from x2w_policy_server.normalisation import Normaliser
from x2w_policy_server.xr2_policy import XR2Policy
from x2w_proto import wire
from x2w_proto.contract import CameraSpec
from x2w_proto.errors import InputError
from x2w_proto.policy import ChunkRequest

CONTRACT = dataset_contract(SCHEMA, recipe())


@pytest.fixture(scope="module")
def data(squares, tmp_path_factory):
    loader = load(squares, tmp_path_factory.mktemp("cache"))
    loader.cache_images()
    return loader.training


@pytest.fixture(scope="module")
def model(data):
    return XR2(recipe().model, CONTRACT, measure(data, state_noise=0.0).statistics)


@pytest.mark.parametrize(
    ("recorded", "fitted"),
    [
        ((128, 96), (128, 96)),
        ((64, 64), (64, 64)),
        ((640, 480), (128, 96)),
        ((960, 960), (96, 96)),
        ((20, 10), (32, 32)),
    ],
)
def test_camera_is_fitted_into_the_pixel_budget(recorded, fitted):
    camera = fit_camera(CameraSpec(name="head", width=recorded[0], height=recorded[1]), 32, Recipe().max_pixels)
    assert (camera.width, camera.height) == fitted


def test_given_camera_size_is_used_and_checked():
    def contract(name, width):
        return dataset_contract(SCHEMA, recipe(cameras=[CameraSpec(name=name, width=width, height=64)]))

    assert contract("head", 96).cameras == (CameraSpec(name="head", width=96, height=64),)
    with pytest.raises(InputError, match="multiples of 32"):
        contract("head", 100)
    with pytest.raises(InputError, match='"wrist", but the dataset has head'):
        contract("wrist", 96)


def test_served_pixels_equal_the_training_pixels(squares, data, model):
    frame = list(Dataset(squares).episode(1).frames("head"))[2]
    message = wire.request_message(ChunkRequest({"head": frame}, STATE, "bb", np.zeros((0, 4)), 0), CONTRACT)
    seen, served = [], XR2(model.config, CONTRACT, model.statistics)
    with served.backbone.visual.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs[0])):
        XR2Policy(served).infer(wire.read_request(message, CONTRACT))

    (trained,) = data.images(torch.tensor([6]))
    assert torch.equal(seen[0], trained)
    assert trained[..., 0].max() > 200 > 120 > trained[..., 2].max()  # the red square stays red


def test_chunk_past_an_episodes_end_holds_the_joints_and_stops_the_wheel(squares, data):
    actions = Dataset(squares).episode(1).action
    chunk = data.states_and_chunks(torch.tensor([5]))[1][0].numpy()
    assert np.array_equal(chunk[:3], actions[1:])
    assert np.array_equal(chunk[3:], np.tile(LAYOUT.standing_still(actions[-1]), (47, 1)))


@pytest.mark.parametrize(("frames", "prompts"), [([9, 0], ["ccc", "a"]), ([4, 9, 0, 5], ["bb", "ccc", "a", "bb"])])
def test_each_sample_gets_its_own_prompt(data, frames, prompts):
    instructions, index = data.instructions(torch.tensor(frames))
    assert [bytes(row[row < BYTES.padding].tolist()).decode() for row in instructions[index]] == prompts
    assert instructions.shape == (min(len(frames), 4), 16)


def test_normalised_chunks_have_unit_scale_and_constant_values_become_zero(data, model):
    states, chunks = data.states_and_chunks(every_frame(data))
    normalised = model.normaliser.normalise_actions(chunks, states)
    torch.testing.assert_close(normalised.mean(dim=0), torch.zeros(50, 4), atol=1e-4, rtol=0)
    torch.testing.assert_close(normalised[..., :2].std(dim=0, correction=0), torch.ones(50, 2))
    assert not normalised[..., 2].any()
    assert model.normaliser.normalise_state(states + 1e-3).abs().max() == pytest.approx(0.1, abs=0.001)


def test_prefixes_cover_every_delay_and_are_often_absent_or_hidden():
    is_target = torch.ones(5000, 50, dtype=torch.bool)
    flags = draw_flags(
        recipe(batch_size=5000, no_prefix_share=0.3), CONTRACT, is_target, torch.Generator().manual_seed(0)
    )
    delays, shown = (flags != OPEN_ROW).sum(dim=-1), (flags == PREFIX_ROW).sum(dim=-1)
    assert delays.unique().tolist() == list(range(19))
    assert (delays == 0).float().mean() == pytest.approx(0.3, abs=0.02)
    assert ((shown == delays) | (shown == 2)).all()
    assert (shown < delays)[delays > 2].float().mean() == pytest.approx(0.5, abs=0.02)


def test_state_is_noisy_and_loses_its_rates_but_the_absolute_target_is_exact(data, model):
    settings = recipe(batch_size=500, state_noise=0.5, rate_dropout=0.25, prefix_jitter=0, prefix_drift=0)
    batch = draw_batch(data, model.normaliser, settings, step=0)
    state, normaliser = batch.observation.state, model.normaliser
    assert state[:, :3].std() == pytest.approx(0.5, abs=0.03)
    assert (state[:, LAYOUT.state_names.index("wheel.velocity")] == 0).float().mean() == pytest.approx(0.25, abs=0.05)
    seen_state = state * normaliser.state_scale + normaliser.state_mean
    torch.testing.assert_close(normaliser.absolute_actions(batch.chunks[:, 0], seen_state), batch.absolute_chunks)
    assert (batch.absolute_chunks[..., 2] == STILL_AT).all()


def test_jitter_stays_in_the_prefix_and_drift_is_taken_back_smoothly():
    generator = torch.Generator().manual_seed(0)
    flags = draw_flags(recipe(batch_size=2000), CONTRACT, torch.ones(2000, 50, dtype=torch.bool), generator)
    delays = (flags != OPEN_ROW).sum(dim=-1)
    jitter = draw_flaws(recipe(prefix_jitter=0.1, prefix_drift=0), flags, 4, generator)
    assert jitter[flags != OPEN_ROW].std() == pytest.approx(0.1, rel=0.1)
    assert not jitter[flags == OPEN_ROW].any()
    drift = draw_flaws(recipe(prefix_jitter=0, prefix_drift=0.1), flags, 4, generator)
    assert not drift[delays == 0].any()
    spreads = drift[delays == 6].std(dim=(0, 2))
    assert spreads[[0, 20]].tolist() == pytest.approx([0, 0], abs=1e-6)
    assert spreads[6] / spreads[5] == pytest.approx(1.2, abs=0.15)


def test_lighting_changes_levels_within_its_limits_and_moves_nothing():
    def lit(images, **limits):
        settings = recipe(**{"batch_size": 500, "brightness": 0, "contrast": 0, "channel_gain": 0} | limits)
        return draw_lighting(settings, torch.Generator().manual_seed(0)).apply(images)

    images = torch.randint(50, 200, (500, 2, 4, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    assert torch.equal(lit(images), images.float())
    assert (lit(images, brightness=0.1) - images).abs().max() == pytest.approx(25.5, abs=0.5)
    assert ((lit(images, contrast=0.2) - 127.5) / (images - 127.5)).max() == pytest.approx(1.2, abs=0.01)
    gains = lit(images, channel_gain=0.1) / images
    torch.testing.assert_close(gains, gains[:, :1, :1].expand_as(gains))
    assert (gains[..., 0] - gains[..., 1]).max() == pytest.approx(0.2, abs=0.03)


def test_absolute_action_is_served_alike_from_any_state(data):
    normaliser = Normaliser(measure(data, 0.0, ("still.position",)).statistics, CONTRACT)
    state = data.states_and_chunks(torch.tensor([0]))[0]
    near, far = (normaliser.absolute_actions(torch.zeros(1, 50, 4), each) for each in (state, state + 1))
    assert (far - near)[0, 0].tolist() == pytest.approx([1, 1, 0, 0]) and near[0, 0, 2] == STILL_AT


def test_resident_set_gives_the_batches_that_streaming_does(data, model):
    pieces = map(data.samples, torch.arange(len(data)).split(7))
    resident, settings = ResidentSet(data, pieces, torch.device("cpu")), recipe(shown_state_noise=0.1)
    streamed, held = (draw_batch(each, model.normaliser, settings, 3, slice(2, 6)) for each in (data, resident))
    torch.testing.assert_close(held, streamed, atol=0, rtol=0)


def test_short_prefixes_are_half_as_long():
    def delays(share):
        chosen, is_target = recipe(batch_size=500, short_prefix_share=share), torch.ones(500, 50, dtype=torch.bool)
        return set((draw_flags(chosen, CONTRACT, is_target, torch.Generator()) != OPEN_ROW).sum(-1).flatten().tolist())

    assert (delays(0), delays(1)) == (set(range(19)), set(range(10)))


def test_option_replaces_a_recipes_length_in_either_unit():
    assert overridden({"steps": 5, "seed": 1}, {"epochs": 2, "seed": None}) == {"epochs": 2, "seed": 1}
    assert overridden({"epochs": 2}, {"steps": None, "seed": 0}) == {"epochs": 2, "seed": 0}
