"""One camera's frames from MP4."""

from collections.abc import Iterator
from pathlib import Path
from typing import cast

import av
from av.video.reformatter import VideoReformatter

from x2w_proto.arrays import Image
from x2w_proto.contract import CameraSpec
from x2w_proto.errors import InputError


def decode(path: Path, camera: CameraSpec, fps: int, start_s: float, count: int) -> Iterator[Image]:
    """`count` frames from `start_s` on. Each is checked against its time, so that none can slip to another row."""
    done = 0
    half_frame_s = 0.5 / fps
    try:
        # With the format named, FFmpeg won't take the file for a playlist and open whatever that lists.
        with av.open(str(path), format="mp4") as container:
            if not container.streams.video:
                raise InputError(f"{path} holds no video.")
            stream = container.streams.video[0]
            stream.codec_context.thread_count = 1
            if start_s > 0:
                container.seek(round((start_s + half_frame_s) * av.time_base))
            to_rgb = VideoReformatter()  # one for all frames: setting it up costs more than a small frame does
            for frame in container.decode(stream):
                if done == 0 and frame.time < start_s - half_frame_s:
                    continue
                if abs(frame.time - start_s - done / fps) > half_frame_s:
                    raise InputError(
                        f"{path} has a frame at {frame.time:.3f} s where the episode's frame {done} belongs, at "
                        f"{start_s + done / fps:.3f} s. Its frames no longer match the rows."
                    )
                if (frame.width, frame.height) != (camera.width, camera.height):
                    raise InputError(
                        f"{path} is {frame.width}×{frame.height}, but the dataset gives the camera "
                        f'"{camera.name}" as {camera.width}×{camera.height}.'
                    )
                yield cast(Image, to_rgb.reformat(frame, format="rgb24", threads=1).to_ndarray())
                done += 1
                if done == count:
                    return
    except (av.FFmpegError, OverflowError) as error:
        raise InputError(f"{path} is not a readable video: {error}") from error
    raise InputError(f"{path} is short: it has {done} of the episode's {count} frames.")
