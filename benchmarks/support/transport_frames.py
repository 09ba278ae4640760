"""Photographic camera frames for the transport benchmark, and how faithfully they reach a model.

The photographs are scikit-image's samples, enlarged to 720p, with a sensor's noise added.
"""

import numpy as np
from PIL import Image, ImageOps

from support.peers import peer_python
from support.transport_turn import FRAME_SIZE, PICTURE_ROWS, PICTURE_SIZE

PHOTOGRAPHS = {
    "motorcycle_left.png": "Middlebury 2014 stereo data sets, by Daniel Scharstein and others",
    "coffee.png": "Rachel Michetti, CC0",
    "astronaut.png": "NASA, public domain",
}
NOISE_LEVELS = 2.0  # standard deviation, of 255
OBSERVATIONS = 4  # used in turn, so that no frame is still in a core's cache


def camera_frames() -> np.ndarray:
    """Observation × camera × height × width × RGB."""
    environment = peer_python("photographs", ("--no-deps", "scikit-image==0.26.0")).parents[1]
    folder = next(environment.glob("lib/*/site-packages/skimage/data"))
    scenes = np.stack(
        [
            ImageOps.fit(Image.open(folder / name).convert("RGB"), FRAME_SIZE, Image.Resampling.LANCZOS)
            for name in PHOTOGRAPHS
        ]
    )
    noise = NOISE_LEVELS * np.random.default_rng(0).standard_normal((OBSERVATIONS, *scenes.shape), np.float32)
    return (scenes + noise).round().clip(0, 255).astype(np.uint8)


def psnr_db(model_input: np.ndarray, frames: np.ndarray) -> float:
    """Against a Lanczos resize of the frames. The padding is left out, since it would flatter everyone."""
    careful = np.stack([Image.fromarray(frame).resize(PICTURE_SIZE, Image.Resampling.LANCZOS) for frame in frames])
    error = model_input.transpose(0, 2, 3, 1)[:, PICTURE_ROWS] - careful / 255
    return float(-10 * np.log10(np.mean(error**2)))
