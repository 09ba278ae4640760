"""The task that every stack in the transport benchmark is given, and the one loop that times them all.

This runs in each stack's own environment, so it imports only NumPy. A stack's process reads turns from its input,
and forks a fresh server and client for each. Imports are paid once, and nothing runs during another stack's turn.
"""

import json
import multiprocessing
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np

CAMERAS = ("head", "left_wrist", "right_wrist")
FRAME_SIZE = (1280, 720)
MODEL_SIDE = 224
PICTURE_SIZE = (MODEL_SIDE, MODEL_SIDE * FRAME_SIZE[1] // FRAME_SIZE[0])
PICTURE_ROWS = slice((MODEL_SIDE - PICTURE_SIZE[1]) // 2, (MODEL_SIDE + PICTURE_SIZE[1]) // 2)
STATE = np.linspace(-1, 1, 89, dtype=np.float32)
CHUNK = np.linspace(-1, 1, 50 * 25, dtype=np.float32).reshape(50, 25)
PROMPT, SAVING_PROMPT = "fold the towel", "save the pixels"
FRAMES_FILE, MODEL_INPUT_FILE = "frames.npy", "model_input.npy"
PERIOD_S = 0.1
WARM_UP_REQUESTS, WARM_UP_S = 8, 0.25  # whichever ends first
START_TIMEOUT_S = 30.0

Ask = Callable[[np.ndarray, str], np.ndarray]
"""From one full-size frame a camera, and a prompt, to a chunk."""
Serve = Callable[[str, int, Callable[[], None]], None]
"""Takes a set-up, a port and what to call once it listens. Runs until it is killed."""
Connect = Callable[[str, int], AbstractContextManager[Ask]]


@dataclass(frozen=True)
class Turn:
    set_up: str
    server_port: int
    client_port: int
    """The server's, or that of the link in front of it."""
    seconds: float


def as_model_input(image: np.ndarray) -> np.ndarray:
    """LeRobot's runner always makes this conversion, so the other stacks make it too."""
    return np.divide(image.transpose(2, 0, 1), 255, dtype=np.float32, order="C")


def no_op_policy(images: Sequence[np.ndarray], prompt: str) -> np.ndarray:
    if [image.shape for image in images] != [(3, MODEL_SIDE, MODEL_SIDE)] * len(CAMERAS):
        raise ValueError(f"the model was given images of shapes {[image.shape for image in images]}")
    if prompt == SAVING_PROMPT:
        np.save(MODEL_INPUT_FILE, np.stack(images))
    return CHUNK


def take_turns(serve: Serve, connect: Connect) -> None:
    """Writes a line of JSON whenever it is idle, one as a turn's timed requests begin, and then their seconds."""
    observations, forking = np.load(FRAMES_FILE), multiprocessing.get_context("fork")
    print(json.dumps("idle"), flush=True)
    for line in sys.stdin:
        turn, listening = Turn(**json.loads(line)), forking.Event()
        server = forking.Process(target=serve, args=(turn.set_up, turn.server_port, listening.set))
        client = forking.Process(target=_time_requests, args=(connect, turn, observations))
        server.start()
        try:
            if not listening.wait(START_TIMEOUT_S):
                sys.exit(f"the server for {turn.set_up} did not start")
            client.start()
            client.join()
        finally:
            server.kill()
            server.join()
        if client.exitcode:
            sys.exit(1)
        print(json.dumps("idle"), flush=True)


def _time_requests(connect: Connect, turn: Turn, observations: np.ndarray) -> None:
    with connect(turn.set_up, turn.client_port) as ask:
        warm_at = time.perf_counter() + WARM_UP_S
        ask(observations[0], SAVING_PROMPT)
        for index in range(1, WARM_UP_REQUESTS):
            if time.perf_counter() < warm_at:
                ask(observations[index % len(observations)], PROMPT)
        print(json.dumps("warm"), flush=True)
        began = time.perf_counter()
        ends_at, durations_s = began + turn.seconds, []
        while time.perf_counter() < ends_at:
            time.sleep(max(0.0, began + PERIOD_S - time.perf_counter()))
            frames = observations[len(durations_s) % len(observations)]
            began = time.perf_counter()
            chunk = ask(frames, PROMPT)
            durations_s.append(time.perf_counter() - began)
            if not np.array_equal(chunk, CHUNK):
                raise ValueError(f"{turn.set_up} returned another chunk than the policy's")
        print(json.dumps(durations_s), flush=True)
