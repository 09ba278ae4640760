"""The one path from a camera's frame to a policy's pixels. Serving and training both take it."""

import cv2
import numpy as np
import simplejpeg

from x2w_proto.arrays import Image
from x2w_proto.contract import CameraSpec
from x2w_proto.errors import ContractError


def prepare_image(frame: Image, camera: CameraSpec, jpeg_quality: int) -> bytes:
    """An RGB frame as the wire carries it: scaled to fit with its shape kept, centred on black, as a JPEG."""
    if frame.dtype != np.uint8 or frame.ndim != 3 or frame.shape[2] != 3 or frame.size == 0:
        raise ContractError(
            f'the camera "{camera.name}" gave a {frame.dtype} array of shape {frame.shape}. '
            "A frame is height × width × 3 uint8, in RGB order."
        )
    scale = min(camera.width / frame.shape[1], camera.height / frame.shape[0])
    width, height = max(1, round(frame.shape[1] * scale)), max(1, round(frame.shape[0] * scale))
    left, top = (camera.width - width) // 2, (camera.height - height) // 2
    fitted = np.zeros((camera.height, camera.width, 3), np.uint8)
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    fitted[top : top + height, left : left + width] = cv2.resize(frame, (width, height), interpolation=interpolation)
    # Full-resolution colour: at a policy's image sizes, a coloured edge is often all that marks an object.
    return simplejpeg.encode_jpeg(fitted, quality=jpeg_quality, colorspace="RGB", colorsubsampling="444")


def decode_image(jpeg: bytes, camera: CameraSpec) -> Image:
    """The pixels of a prepared image. Its size is checked first, so that a huge one is never decoded."""
    try:
        height, width, _, _ = simplejpeg.decode_jpeg_header(jpeg)
        if (width, height) != (camera.width, camera.height):
            raise ContractError(
                f'the image from "{camera.name}" is {width}×{height}, but the policy takes '
                f"{camera.width}×{camera.height}."
            )
        return simplejpeg.decode_jpeg(jpeg, colorspace="RGB")
    except (ValueError, KeyError) as error:
        raise ContractError(f'the image from "{camera.name}" is not a readable JPEG: {error}') from error
