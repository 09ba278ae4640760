"""Models of several sizes for the X2W, with random weights, and requests for them."""

import re
from dataclasses import replace

import numpy as np
import torch
from tokenizers import Tokenizer, models, pre_tokenizers

from x2w_policy_server.checkpoint_folder import read_description
from x2w_policy_server.config import BYTES, PRESETS
from x2w_policy_server.model import XR2
from x2w_policy_server.weights import without_weights
from x2w_proto.contract import CameraSpec
from x2w_proto.policy import ChunkRequest

from . import FLOW_POLICY

X2W = read_description(FLOW_POLICY)
PROMPT = "Fold the cloth in half, away from you."
"""38 tokens, since every size here has one for each byte. The paper's instructions have about as many."""


def scaled_down(depths, widths):
    """xr2-5b's shape, with other depths and widths for its vision tower, text model and expert."""
    full, (vision_depth, text_depth, expert_depth), (vision, text, expert) = PRESETS["xr2-5b"], depths, widths
    parts = {
        "vision": {"depth": vision_depth, "width": vision, "heads": vision // 64, "mlp_width": 4 * vision},
        "text": {"depth": text_depth, "width": text, "heads": text // 64, "kv_heads": 2, "mlp_width": 4 * text},
        "expert": {"depth": expert_depth, "width": expert, "heads": 4, "kv_heads": 2, "mlp_width": 4 * expert},
    }
    parts["vision"] |= {"deepstack_blocks": (0, 1, 2), "position_grid": 16}
    parts["text"] |= {"head_width": 64, "rope_sections": (12, 10, 10), "vocabulary": BYTES}
    parts["expert"] |= {"head_width": expert // 4, "time_width": expert}
    return full.model_copy(
        update={name: getattr(full, name).model_copy(update=fields) for name, fields in parts.items()}
        | {"exposed_layers": tuple(range(text_depth - expert_depth + 1, text_depth + 1))}
    )


SIZES = {
    "xr2-small": (PRESETS["xr2-small"], None),
    "medium": (scaled_down((4, 8, 4), (192, 256, 192)), 128),
    "large": (scaled_down((6, 12, 6), (384, 512, 256)), 256),
    "xr2-5b": (PRESETS["xr2-5b"], 256),
}
"""Each has its configuration, and the side of its three images."""


def random_model(size):
    """The same on every call. adaLN's weights are not zero, where every block of the expert would be the identity."""
    config, side = SIZES[size]
    cameras = tuple(
        CameraSpec(name=each.name, width=side or each.width, height=side or each.height)
        for each in X2W.contract.cameras
    )
    letters = {letter: token for token, letter in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}
    tokenizer = Tokenizer(models.BPE(letters, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    with without_weights():
        model = XR2(config, X2W.contract.model_copy(update={"cameras": cameras}), X2W.statistics, tokenizer.to_str())
    torch.manual_seed(0)
    weights = {name: random_weight(name, empty.shape, size == "xr2-5b") for name, empty in model.named_parameters()}
    model.load_state_dict(weights, assign=True)
    return model.eval()


def random_weight(name, shape, is_full_size):
    """At full size the largest are bfloat16, which halves the host's memory."""
    noise = torch.randn(shape, device="cuda" if is_full_size and torch.cuda.is_available() else "cpu")
    if len(shape) == 1:
        weight = 0.1 * noise + ("norm" in name and name.endswith("weight"))
    else:
        weight = 0.5 * noise * (1 if re.search("positions|pos_embed|embed_tokens", name) else shape[1:].numel() ** -0.5)
    weight *= 3 if "cross_attn" in name else 1  # or the images would move a chunk less than bfloat16 rounds it
    return weight.to(
        "cpu", torch.bfloat16 if is_full_size and re.search(r"\.(layers|blocks)\.", name) else torch.float32
    )


def random_request(contract, seed, prompt=PROMPT):
    random = np.random.default_rng(seed)
    images = {
        each.name: random.integers(0, 256, (2, 2, 3), np.uint8).repeat(each.height // 2, 0).repeat(each.width // 2, 1)
        ^ random.integers(0, 64, (each.height, each.width, 3), np.uint8)
        for each in contract.cameras
    }
    means = {name: random.normal(spread.mean, spread.scale) for name, spread in X2W.statistics.state.items()}
    prefix = np.tile(np.float32([means[name] for name in contract.action_names]), (seed % (contract.max_delay + 1), 1))
    return ChunkRequest(images, np.float32([means[name] for name in contract.state_names]), prompt, prefix, seed)


def distance(chunks, others):
    """RMS, in the actions' scales."""
    scale = np.transpose([X2W.statistics.action[name].scale for name in X2W.contract.action_names])
    return float(np.sqrt(np.mean(((np.array(chunks) - others) / scale) ** 2)))


def least_effect(policy, request):
    """Of other images, or of another prompt. Agreement means something only if it is much closer than this."""
    changes = (
        {"images": random_request(policy.contract, 999).images},
        {"prompt": "Wave at the visitors, and then bow."},
    )
    return min(distance(policy.infer(request), policy.infer(replace(request, **change))) for change in changes)
