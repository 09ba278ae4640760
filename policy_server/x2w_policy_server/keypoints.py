"""A vision tower for a model that learns to see from a few hundred episodes: convolutions and a spatial softmax.

A transformer on 16-pixel patches must learn each edge at each place, and learns its episodes by heart first. Here one
detector serves every place, and a camera's token can hold little but where things are.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from x2w_policy_server.config import KeypointConfig
from x2w_proto.contract import CameraSpec

STRIDE = 4
GAIN = 6**0.5
"""It makes up for torch's small first weights, which are kept because the optimiser's steps suit their size."""
HALF_SIDE = 2.0
"""Places run from minus this to this, which gives them about unit spread."""


class CameraKeypoints(nn.Module):
    moments: Tensor

    def __init__(self, config: KeypointConfig, token_width: int, camera: CameraSpec) -> None:
        super().__init__()
        width = config.width
        shapes = ((3, width // 2, 4, 2, 1), (width // 2, width, 4, 2, 1), (width, width, 3, 1, 1))
        self.convolutions = nn.ModuleList(nn.Conv2d(*shape) for shape in shapes)
        self.heat = nn.Linear(width, config.keypoints, bias=False)
        self.embed = nn.Sequential(
            nn.Linear(3 * config.keypoints, token_width), nn.SiLU(), nn.Linear(token_width, token_width)
        )
        sides = (torch.linspace(-HALF_SIDE, HALF_SIDE, side // STRIDE) for side in (camera.height, camera.width))
        places = torch.cartesian_prod(*sides).T
        self.register_buffer("moments", torch.cat([places, places.square().sum(0, keepdim=True)]), persistent=False)

    def forward(self, image: Tensor) -> Tensor:
        """From batch × height × width × RGB to one token, made of each keypoint's place and spread."""
        hidden = (image / 64 - 2).permute(0, 3, 1, 2)
        for convolution in self.convolutions:
            assert isinstance(convolution, nn.Conv2d)
            weight = GAIN * convolution.weight
            hidden = functional.conv2d(hidden, weight, convolution.bias, convolution.stride, 1).relu()
        heat = GAIN * self.heat(hidden.permute(0, 2, 3, 1).flatten(1, 2))
        with torch.autocast(image.device.type, enabled=False):  # bfloat16 would round a place to half a pixel
            down, across, squares = (self.moments @ heat.float().softmax(dim=1)).unbind(1)
        return GAIN * self.embed(GAIN * torch.cat([down, across, (squares - down**2 - across**2) / 2], dim=1))


class KeypointTower(nn.Module):
    def __init__(self, config: KeypointConfig, token_width: int, cameras: Sequence[CameraSpec]) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(CameraKeypoints(config, token_width, camera) for camera in cameras)

    def forward(self, images: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """As `VisionTower`, with a token for each camera and no DeepStack."""
        return torch.stack([block(image) for block, image in zip(self.blocks, images, strict=True)], dim=1), []
