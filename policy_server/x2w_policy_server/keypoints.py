"""A vision tower for a model that learns to see from a few hundred episodes: convolutions and a spatial softmax.

A transformer on 16-pixel patches must learn each edge at each place, and learns its episodes by heart first. Here one
detector serves every place, and a camera's token can hold little but where things are. It sees how vivid and how
bright a pixel is, and not its hue.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from x2w_policy_server.config import KeypointConfig
from x2w_proto.contract import CameraSpec

PATCH = 4
PATCH_FEATURES = 16
DARK = 16
"""Of 255. It is added to the brightness, so that noise in a black pixel is not vivid."""
GAIN, LEAN_GAIN = 6**0.5, 10.0
"""They make up for small first weights, which are kept because the optimiser's steps suit their size."""
HALF_SIDE = 2.0
"""Places run from minus this to this, which gives them about unit spread."""
USUAL_STRENGTH, STRENGTH_SPREAD = 8.0, 4.0


def saturation_and_brightness(image: Tensor) -> Tensor:
    """From batch × height × width × RGB to batch × rows × columns × each patch's values, which are about unit size."""
    batch, height, width, _ = image.shape
    patches = image.byte().view(batch, height // PATCH, PATCH, width // PATCH, PATCH, 3)
    red, green, blue = patches.permute(5, 0, 1, 3, 2, 4).contiguous().flatten(-2)
    most, least = red.maximum(green).maximum(blue), red.minimum(green).minimum(blue)
    values = torch.cat([most - least, most], dim=-1).float()
    saturation, brightness = values.chunk(2, dim=-1)
    saturation.div_(brightness.add_(DARK)).mul_(4).sub_(1)
    brightness.div_(64).sub_(2.25)
    return values


class CameraKeypoints(nn.Module):
    moments: Tensor

    def __init__(self, config: KeypointConfig, token_width: int, camera: CameraSpec) -> None:
        super().__init__()
        self.stem = nn.Conv2d(2 * PATCH**2, PATCH_FEATURES, 1)
        self.mix = nn.Conv2d(PATCH_FEATURES, config.width, 3)
        self.heat = nn.Conv2d(config.width, config.keypoints, 1, bias=False)
        # A slope under a keypoint's heat makes it find a shape's farthest corner. A curvature makes it watch a spot.
        self.lean = nn.Parameter(torch.randn(config.keypoints, 3) * torch.tensor([1, 1, 0]) / LEAN_GAIN)
        self.embed = nn.Linear(4 * config.keypoints, token_width)
        sides = (torch.linspace(-HALF_SIDE, HALF_SIDE, side // PATCH) for side in (camera.height, camera.width))
        places = torch.cartesian_prod(*sides).T
        self.register_buffer("moments", torch.cat([places, places.square().sum(0, keepdim=True)]), persistent=False)

    def forward(self, image: Tensor) -> Tensor:
        """From batch × height × width × RGB to one token, made of each keypoint's place, spread and strength."""
        hidden = functional.linear(saturation_and_brightness(image), GAIN * self.stem.weight.flatten(1), self.stem.bias)
        hidden = functional.conv2d(hidden.relu().permute(0, 3, 1, 2), GAIN * self.mix.weight, self.mix.bias, 1, 1)
        heat = (GAIN * self.heat.weight.flatten(1)).expand(len(image), -1, -1) @ hidden.relu().flatten(2)
        with torch.autocast(image.device.type, enabled=False):  # sums over all places need the precision
            heat = heat.float() + LEAN_GAIN * self.lean.float() @ self.moments
            peak = heat.detach().amax(dim=-1, keepdim=True)
            sums = heat.sub_(peak).exp_() @ functional.pad(self.moments, (0, 0, 0, 1), value=1.0).T
            down, across, squares = (sums[..., :3] / sums[..., 3:]).unbind(-1)
            strength = ((sums[..., 3:].log() + peak)[..., 0] - USUAL_STRENGTH) / STRENGTH_SPREAD
        return GAIN * self.embed(torch.cat([down, across, (squares - down**2 - across**2) / 2, strength], dim=1))


class KeypointTower(nn.Module):
    def __init__(self, config: KeypointConfig, token_width: int, cameras: Sequence[CameraSpec]) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(CameraKeypoints(config, token_width, camera) for camera in cameras)

    def forward(self, images: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """As `VisionTower`, with a token for each camera and no DeepStack."""
        return torch.stack([block(image) for block, image in zip(self.blocks, images, strict=True)], dim=1), []
