"""XR-2 as one would first write it: transformers' Qwen3-VL and image processor, and an expert with no savings.

It shares the weights of one of our models and none of its forward code, so the tests also hold ours to it.
"""

import numpy as np
import torch
from torch.nn import functional
from transformers import Qwen2VLImageProcessorPil, Qwen3VLConfig, Qwen3VLModel

from x2w_policy_server.action_expert import BLOCK_VECTORS
from x2w_policy_server.normalisation import INPUT_LIMIT


def qwen_config(config):
    vision, text, vocabulary = config.vision, config.text, config.text.vocabulary
    return Qwen3VLConfig(
        vision_config={
            "depth": vision.depth,
            "hidden_size": vision.width,
            "num_heads": vision.heads,
            "intermediate_size": vision.mlp_width,
            "patch_size": vision.patch,
            "num_position_embeddings": vision.position_grid**2,
            "deepstack_visual_indexes": list(vision.deepstack_blocks),
            "out_hidden_size": text.width,
        },
        text_config={
            "vocab_size": vocabulary.size,
            "num_hidden_layers": text.depth,
            "hidden_size": text.width,
            "num_attention_heads": text.heads,
            "num_key_value_heads": text.kv_heads,
            "head_dim": text.head_width,
            "intermediate_size": text.mlp_width,
            "rope_parameters": {
                "rope_type": "default",
                "rope_theta": text.rope_theta,
                "mrope_section": list(text.rope_sections),
            },
        },
        # Image positions are overwritten, so any token that the sequence doesn't otherwise hold can stand for them.
        image_token_id=vocabulary.padding,
        vision_start_token_id=vocabulary.vision_start,
        vision_end_token_id=vocabulary.vision_end,
    )


def normalise(hidden):
    return functional.layer_norm(hidden, hidden.shape[-1:], eps=1e-6)


def attention(layers, hidden, memory, mask=None):
    queries, keys, values = (
        layer(source).unflatten(-1, layers.head_shape).transpose(1, 2)
        for layer, source in ((layers.q_proj, hidden), (layers.k_proj, memory), (layers.v_proj, memory))
    )
    mixed = functional.scaled_dot_product_attention(queries, keys, values, mask, enable_gqa=True)
    return layers.o_proj(mixed.transpose(1, 2).flatten(2))


class StockPolicy:
    def __init__(self, model, device="cpu", dtype=torch.float32):
        """Takes `model` over. It must not be in serving form."""
        self.contract, self._model, self._device, self._dtype = model.contract, model, device, dtype
        with torch.device(device):
            self._qwen = Qwen3VLModel._from_config(qwen_config(model.config), dtype=dtype).eval()
        self._qwen.load_state_dict(model.backbone.state_dict())
        del model.backbone
        self._frequencies = model.expert.adaln.frequencies.to(device)
        model.normaliser.to(device)
        model.expert.to(device, dtype)
        self._processor = Qwen2VLImageProcessorPil(
            patch_size=model.config.vision.patch, do_resize=False, image_mean=[0.5] * 3, image_std=[0.5] * 3
        )

    @torch.inference_mode()
    def infer_batch(self, requests):
        model, config, horizon = self._model, self._model.config, self.contract.horizon
        memories, mask = self._backbone(requests)

        def tensor(values):
            return torch.tensor(np.array(values), dtype=torch.float32, device=self._device)

        shape = (horizon, len(self.contract.action_names))
        state = tensor([request.state for request in requests])
        given = tensor([np.pad(each.prefix, ((0, horizon - len(each.prefix)), (0, 0))) for each in requests])
        prefix = model.normaliser.normalise_actions(given, state).clamp(-INPUT_LIMIT, INPUT_LIMIT)
        is_prefix = tensor([np.arange(horizon) < len(request.prefix) for request in requests]).bool()[..., None]
        noise = tensor([np.random.default_rng(each.noise_seed).standard_normal(shape, np.float32) for each in requests])
        rows, shown_state = config.noise_scale * noise, model.normaliser.normalise_state(state).to(self._dtype)
        for step in range(config.euler_steps):
            time, shown = step / config.euler_steps, torch.where(is_prefix, prefix, rows / config.noise_scale)
            output = self._expert(shown_state, shown.to(self._dtype), is_prefix, time, memories, mask).float()
            rows = rows + ((output - rows) / (1 - time) if config.head == "clean" else output) / config.euler_steps
        return torch.where(is_prefix, given, model.normaliser.absolute_actions(rows, state)).cpu().numpy()

    def _backbone(self, requests):
        config, vocabulary = self._model.config, self._model.config.text.vocabulary
        scene = []
        for camera in self.contract.cameras:
            count = camera.height * camera.width // config.vision.token_side**2
            scene += [vocabulary.vision_start, *[vocabulary.padding] * count, vocabulary.vision_end]
        rows = [self._model.tokenizer.encode(request.prompt) + scene for request in requests]
        length = max(map(len, rows))
        tokens = torch.tensor([[0] * (length - len(row)) + row for row in rows], device=self._device)
        present = torch.tensor([[0] * (length - len(row)) + [1] * len(row) for row in rows], device=self._device)
        padded = any(len(row) < length for row in rows)
        images = [request.images[camera.name] for request in requests for camera in self.contract.cameras]
        states = self._qwen(
            input_ids=tokens,
            attention_mask=present if padded else None,
            mm_token_type_ids=(tokens == vocabulary.padding).int(),
            output_hidden_states=True,
            use_cache=False,
            **self._processor(images, return_tensors="pt").to(self._device),
        ).hidden_states
        positions = functional.pad(self._model.expert.scene_positions, (0, 0, length - len(scene), 0))
        memories = [normalise(states[depth]) + positions for depth in config.exposed_layers]
        return memories, present.bool()[:, None, None] if padded else None

    def _expert(self, state, rows, is_prefix, time, memories, mask):
        expert = self._model.expert
        flagged = torch.cat([rows, is_prefix.to(rows.dtype)], dim=-1).reshape(len(rows), expert.action_tokens, -1)
        hidden = torch.cat([expert.embed_state(state)[:, None], expert.embed_rows(flagged)], dim=1) + expert.positions
        is_clean = functional.pad(is_prefix.reshape(len(rows), expert.action_tokens, -1).all(-1), (1, 0), value=True)
        angles = torch.where(is_clean, 1.0, time)[..., None] * self._frequencies
        embedded = expert.adaln.embed(torch.cat([angles.cos(), angles.sin()], dim=-1).to(rows.dtype))
        vectors = expert.adaln.project(embedded).split(hidden.shape[-1], dim=-1)

        def modulated(first):
            return normalise(hidden) * (1 + vectors[first + 1]) + vectors[first]

        for depth, (block, memory) in enumerate(zip(expert.blocks, memories, strict=True)):
            at, mlp = depth * BLOCK_VECTORS, block.mlp
            shown = modulated(at)
            hidden = hidden + vectors[at + 2] * attention(block.self_attn, shown, shown)
            hidden = hidden + vectors[at + 5] * attention(block.cross_attn, modulated(at + 3), memory, mask)
            shown = modulated(at + 6)
            hidden = hidden + vectors[at + 8] * mlp.down_proj(
                functional.silu(mlp.gate_proj(shown)) * mlp.up_proj(shown)
            )
        return expert.output(modulated(len(vectors) - 2)[:, 1:]).reshape(rows.shape)
