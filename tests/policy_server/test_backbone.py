import pytest
import torch
from transformers import Qwen3VLConfig, Qwen3VLModel

from policy_server.tiny_model import CONFIG, CONTRACT, random_model
from x2w_policy_server.observation import Observation
from x2w_policy_server.tokenizer import PADDING, VISION_END, VISION_START, VOCABULARY_SIZE, tokenize

# Image positions are overwritten, so any token that the sequence doesn't otherwise hold can stand for them.
IMAGE_TOKEN = PADDING
PROMPTS = ["fold", "plie le linge, s'il te plaît", ""]


def reference_model(backbone):
    vision, text = CONFIG.vision, CONFIG.text
    config = Qwen3VLConfig(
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
            "vocab_size": VOCABULARY_SIZE,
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
        image_token_id=IMAGE_TOKEN,
        vision_start_token_id=VISION_START,
        vision_end_token_id=VISION_END,
    )
    reference = Qwen3VLModel(config).eval()
    reference.load_state_dict(backbone.state_dict(), strict=True)
    return reference


def reference_patches(image):
    """Rows of colour × frame × y × x, square by square, as Qwen's image processor gives them."""
    scaled = (image / 255 - 0.5) / 0.5
    corners = [
        (top + down, left + across)
        for top in range(0, image.shape[0], 32)
        for left in range(0, image.shape[1], 32)
        for down in (0, 16)
        for across in (0, 16)
    ]
    patches = [scaled[y : y + 16, x : x + 16].permute(2, 0, 1) for y, x in corners]
    return torch.stack([torch.stack([patch, patch], dim=1).flatten() for patch in patches])


def reference_states(reference, prompt, images):
    tokens = tokenize([prompt])[0].tolist()
    for image in images:
        tokens += [VISION_START, *[IMAGE_TOKEN] * (image.shape[0] * image.shape[1] // 32**2), VISION_END]
    input_ids = torch.tensor([tokens])
    output = reference(
        input_ids=input_ids,
        mm_token_type_ids=(input_ids == IMAGE_TOKEN).int(),
        pixel_values=torch.cat([reference_patches(image) for image in images]),
        image_grid_thw=torch.tensor([(1, image.shape[0] // 16, image.shape[1] // 16) for image in images]),
        output_hidden_states=True,
    )
    return [output.hidden_states[depth][0] for depth in CONFIG.exposed_layers]


@pytest.mark.parametrize("index", [[0, 1, 2], [1, 1, 0, 1]])
@torch.no_grad()
def test_backbone_agrees_with_transformers_on_unequal_cameras_and_prompts(index):
    backbone = random_model().backbone
    reference = reference_model(backbone)
    images = tuple(
        torch.randint(0, 256, (len(index), camera.height, camera.width, 3), dtype=torch.uint8)
        for camera in CONTRACT.cameras
    )
    features = backbone(Observation(images, tokenize(PROMPTS), torch.tensor(index), torch.zeros(len(index), 9)))

    for sample, row in enumerate(index):
        expected = reference_states(reference, PROMPTS[row], [image[sample] for image in images])
        for ours, theirs in zip(features.layers, expected, strict=True):
            sequence = torch.cat([ours.instructions[row], ours.scene[sample]])[features.visible[sample, 0]]
            torch.testing.assert_close(sequence, theirs, atol=1e-4, rtol=1e-4)
