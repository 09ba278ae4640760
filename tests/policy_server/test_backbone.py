import pytest
import torch
from benchmarks.support.stock_model import qwen_config
from transformers import Qwen3VLModel

from policy_server.tiny_model import CONFIG, CONTRACT, random_model
from x2w_policy_server.config import BYTES
from x2w_policy_server.tokenizer import Tokenizer

IMAGE_TOKEN, VISION_START, VISION_END, tokenize = BYTES.padding, BYTES.vision_start, BYTES.vision_end, Tokenizer(BYTES)
PROMPTS = ["fold", "plie le linge, s'il te plaît", ""]


def reference_model(backbone):
    reference = Qwen3VLModel(qwen_config(CONFIG)).eval()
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
    spoken, memories, layers = backbone.read(tokenize(PROMPTS))
    features = backbone(images, spoken[index], memories[index])

    for sample, row in enumerate(index):
        expected = reference_states(reference, PROMPTS[row], [image[sample] for image in images])
        for instructions, scene, theirs in zip(layers, features.layers, expected, strict=True):
            sequence = torch.cat([instructions[row], scene[sample]])[features.visible[sample, 0]]
            torch.testing.assert_close(sequence, theirs, atol=1e-4, rtol=1e-4)
