import pytest
import torch

from policy_server.tiny_model import CONFIG, CONTRACT, STATISTICS, random_model
from x2w_policy_server.action_expert import HIDDEN_ROW, OPEN_ROW, PREFIX_ROW
from x2w_policy_server.config import BYTES
from x2w_policy_server.flow import Problem, draw_times, flow_loss, integrate, row_flags
from x2w_policy_server.model import XR2
from x2w_policy_server.observation import Observation
from x2w_policy_server.tokenizer import Tokenizer


def observe(prompts=("fold",)):
    generator = torch.Generator().manual_seed(0)
    shapes = [(1, camera.height, camera.width, 3) for camera in CONTRACT.cameras]
    images = tuple(torch.randint(0, 256, shape, generator=generator) for shape in shapes)
    return Observation(images, Tokenizer(BYTES)(prompts), torch.tensor([0]), torch.randn(1, 9, generator=generator))


def context_of(model, observation):
    return model.observe(observation)[1]


def flags_for(*delays, hidden=0):
    return row_flags(torch.tensor([delays]), torch.tensor(hidden), 50)


def run_expert(model, context, rows, flags, time=0.3):
    adaln = model.expert.adaln
    return model.expert(context, rows, flags, adaln(torch.tensor(time)), adaln(torch.tensor(1.0)))


@pytest.fixture(params=[("flow", 1.0), ("flow", 10.0), ("clean", 10.0)])
def config(request):
    return CONFIG.model_copy(update={"head": request.param[0], "noise_scale": request.param[1]})


class Oracle:
    """An expert that knows the chunk. Its adaLN vectors are the times themselves."""

    def __init__(self, chunk, config):
        self.chunk, self.config, self.inputs = chunk, config, []
        self.adaln = lambda times: times
        self.adaln.derived = lambda: torch.linspace(0, 1, 6)

    def __call__(self, context, rows, flags, time, clean_time):
        assert clean_time == 1
        self.inputs.append((time, rows))
        velocity = (self.chunk - self.config.noise_scale * rows) / (1 - time)
        output = self.chunk if self.config.head == "clean" else velocity
        return torch.where(flags[..., None] == OPEN_ROW, output, 1e3)


def test_times_follow_beta_1_and_one_and_a_half():
    times = draw_times((200_000,), torch.Generator().manual_seed(0))
    assert times.mean() == pytest.approx(0.4, abs=0.003)
    assert (times < 0.5).float().mean() == pytest.approx(1 - 0.5**1.5, abs=0.003)


def test_flags_mark_hidden_then_shown_then_open_rows():
    assert flags_for(5, hidden=3)[0, 0].tolist() == [HIDDEN_ROW] * 3 + [PREFIX_ROW] * 2 + [OPEN_ROW] * 45


def test_five_euler_steps_reach_the_chunk_with_the_prefix_clean_throughout(config):
    torch.manual_seed(0)
    chunk, noise = torch.randn(2, 1, 1, 50, 3)
    oracle = Oracle(chunk, config)
    rows = integrate(oracle, config, Problem(None, chunk, flags_for(7)), noise)

    torch.testing.assert_close(rows[:, :, 7:], chunk[:, :, 7:], atol=1e-4, rtol=0)
    assert [time.item() for time, _ in oracle.inputs] == pytest.approx([0, 0.2, 0.4, 0.6, 0.8])
    for time, seen in oracle.inputs:
        assert torch.equal(seen[:, :, :7], chunk[:, :, :7])
        torch.testing.assert_close(seen[:, :, 7:], torch.lerp(noise, chunk / config.noise_scale, time)[:, :, 7:])


def test_loss_ignores_the_prefix_and_withholds_its_hidden_rows(config):
    torch.manual_seed(0)
    chunk, noise = torch.randn(2, 1, 1, 50, 3)
    flags, times = flags_for(7, hidden=5), torch.tensor([[0.5]])
    right, off_by_one = Oracle(chunk, config), Oracle(chunk + 1, config)

    assert flow_loss(right, config, None, chunk, flags, noise, times) == pytest.approx(0, abs=1e-10)
    expected = 1 if config.head == "clean" else 4
    assert flow_loss(off_by_one, config, None, chunk, flags, noise, times) == pytest.approx(expected)
    linear = flow_loss(off_by_one, config, None, chunk, flags, noise, times, linear_from=0.01)
    assert linear == pytest.approx(expected**0.5 - 0.01, abs=1e-3)
    _, seen = right.inputs[0]
    assert not seen[:, :, :5].any()
    assert torch.equal(seen[:, :, 5:7], chunk[:, :, 5:7])


def test_untrained_blocks_are_the_identity():
    torch.manual_seed(0)
    model, rows = XR2(CONFIG, CONTRACT, STATISTICS), torch.randn(1, 1, 50, 3)
    first, second = (run_expert(model, context_of(model, observe([word])), rows, flags_for(0)) for word in "ab")
    assert torch.equal(first, second)


def test_first_row_attends_to_the_last():
    model, rows = random_model(), torch.randn(1, 1, 50, 3)
    context, changed = context_of(model, observe()), rows.clone()
    changed[:, :, -1] += 10
    difference = run_expert(model, context, rows, flags_for(0)) - run_expert(model, context, changed, flags_for(0))
    assert difference[0, 0, 0].abs().max() > 1e-4


@pytest.mark.parametrize("block", range(3))
def test_each_block_reads_only_its_own_backbone_layer(block):
    model, observation = random_model(), observe()
    (features, _), memories = model.observe(observation), model.read(observation.instructions).expert_memories
    layers = list(features.layers)
    layers[block] = -layers[block]
    before, after = (
        model.expert.context(observation.state, features._replace(layers=used), memories)
        for used in (features.layers, layers)
    )
    changed = [not torch.equal(old.keys, new.keys) for old, new in zip(before.memories, after.memories, strict=True)]
    assert changed == [depth == block for depth in range(3)]


def test_only_tokens_wholly_in_the_prefix_have_the_clean_time():
    model, rows = random_model(rows_per_token=5), torch.randn(1, 1, 50, 3)
    for block in model.expert.blocks:
        torch.nn.init.zeros_(block.self_attn.o_proj.weight)  # so that tokens can't affect each other
    context = context_of(model, observe())
    early, late = (run_expert(model, context, rows, flags_for(12), time)[0, 0] for time in (0.1, 0.7))
    assert (early != late).any(dim=-1).tolist() == [False] * 10 + [True] * 40


def test_draws_that_share_a_backbone_pass_do_not_affect_each_other():
    model, rows, flags = random_model(), torch.randn(1, 2, 50, 3), flags_for(0, 9)
    context = context_of(model, observe())
    alone = run_expert(model, context, rows[:, 1:], flags[:, 1:])
    torch.testing.assert_close(run_expert(model, context, rows, flags)[:, 1:], alone)


def test_output_depends_on_neither_padding_nor_the_attention_kernel():
    model, rows = random_model(), torch.randn(1, 1, 50, 3)

    def output(*prompts):
        return run_expert(model, context_of(model, observe(prompts)), rows, flags_for(4))

    with torch.no_grad():
        served = output("fold")
        torch.testing.assert_close(output("fold", "a much longer instruction than that"), served)
    torch.testing.assert_close(output("fold", "a much longer instruction than that"), served)
