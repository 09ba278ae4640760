"""Times one tick's read of 25 drives and write of their command, with our driver and with two ROS 2 codecs.

All three use the same Cyclone DDS calls, over loopback to a robot in another process that publishes at 1 kHz. They take
turns at 1 kHz, and only ticks that found a new state count. Ours is the whole driver, with its checks of age, faults
and rivals, which the peers go without. `ratios` is of those ticks, for each shape of message. The codecs' own share is
timed too, in a hot loop.
"""

import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

from support.command import run_benchmark  # isort: skip (it sets the threads before NumPy loads)

import numpy as np

from support.drive_codecs import MEASURED, SHAPES, PeerCodec, bench_profile, write_package
from x2w_hw.drives import open_drives
from x2w_hw.profile import Profile
from x2w_hw.ros2.decoder import Decoder
from x2w_hw.ros2.encoder import Encoder
from x2w_hw.ros2.message_types import load_type, package_files
from x2w_hw.ros2.participant import Participant
from x2w_proto.clock import Metronome
from x2w_proto.local_messages import DriveCommand, DriveState
from x2w_proto.rates import CONTROL_HZ

PEERS = ("cyclonedds", "rosbags")
TICKS_PER_TURN = 200
MEASUREMENT = np.random.default_rng(0).normal(size=(len(MEASURED), 25))


def be_the_robot(package: Path, shape: str, prefix: str) -> None:
    """Each contender has its own topics, so that none pays for another's subscriber."""
    files, ends = package_files([package]), []
    for name in ("ours", *PEERS):
        profile = bench_profile(package, shape, f"{prefix}/{name}")
        (state,), (command,), participant = profile.drives.state, profile.drives.command, Participant(profile.ros2)
        commands = participant.reader(command.topic, load_type(command.type, files), command.qos)
        ends.append((participant.writer(state.topic, load_type(state.type, files), state.qos), commands))
    codec, metronome = PeerCodec("rosbags", package, shape, list(profile.drive_groups)), Metronome(CONTROL_HZ)
    while True:
        data = codec.encode("State", MEASUREMENT, metronome.wait())
        for writer, _ in ends:
            writer.write(data)


def our_tick(stack: ExitStack, profile: Profile, state: DriveState, command: DriveCommand) -> Callable[[], bool]:
    drives = stack.enter_context(closing(open_drives(profile, Path())))

    def tick() -> bool:
        before = state.stamp
        drives.read(state)
        drives.write(command)
        return state.stamp > before

    return tick


def peer_tick(
    stack: ExitStack, profile: Profile, codec: PeerCodec, state: DriveState, command: DriveCommand
) -> Callable[[], bool]:
    participant, files = stack.enter_context(closing(Participant(profile.ros2))), files_of(profile)
    (measured,), (commanded,) = profile.drives.state, profile.drives.command
    reader = participant.reader(measured.topic, load_type(measured.type, files), measured.qos)
    writer = participant.writer(commanded.topic, load_type(commanded.type, files), commanded.qos)

    def tick() -> bool:
        if data := reader.take():
            codec.decode_state(data, state.values)
        writer.write(codec.encode("Command", command.values, command.stamp))
        return data is not None

    return tick


def files_of(profile: Profile) -> dict[str, Path]:
    return package_files(map(Path, profile.drives.packages))


def codecs_us(profile: Profile, codecs: dict[str, PeerCodec], command: DriveCommand) -> dict[str, float]:
    (state,), (entry,), names = profile.drives.state, profile.drives.command, list(profile.drive_groups)
    columns, files, table = range(len(names)), files_of(profile), np.zeros_like(MEASUREMENT)
    rows = [getattr(state.fields, field) for field in MEASURED]
    decoder = Decoder(load_type(state.type, files), names, columns, name=state.fields.name, rows=rows)
    encoder = Encoder(load_type(entry.type, files), entry.fields, names, columns, {})
    decoder.new_shape(data := codecs["rosbags"].encode("State", MEASUREMENT, 1.0))

    def ours() -> None:
        decoder.known_shape(data).copy_values(data, table)
        encoder.encode(command.values, 1.0)

    def theirs(codec: PeerCodec) -> None:
        codec.decode_state(data, table)
        codec.encode("Command", command.values, 1.0)

    # From the first name on, so past the stamp and the padding's count, all three must write the same bytes.
    expected = bytes(encoder.encode(command.values, 1.0))[12:]
    assert all(codec.encode("Command", command.values, 1.0)[12:] == expected for codec in codecs.values())
    calls = {"ours": ours} | {name: partial(theirs, codec) for name, codec in codecs.items()}
    return {name: float(np.median([timed_us(call)[0] for _ in range(1000)])) for name, call in calls.items()}


def timed_us(call: Callable[[], Any]) -> tuple[float, Any]:
    began_at = time.perf_counter()
    result = call()
    return 1e6 * (time.perf_counter() - began_at), result


def measure_shape(package: Path, shape: str, rounds: int) -> dict[str, Any]:
    prefix, command = f"/bench_{uuid.uuid4().hex}", DriveCommand(25)
    command.values[:], command.stamp = np.random.default_rng(1).normal(size=command.values.shape), time.monotonic()
    profiles = {name: bench_profile(package, shape, f"{prefix}/{name}") for name in ("ours", *PEERS)}
    codecs = {name: PeerCodec(name, package, shape, list(profiles[name].drive_groups)) for name in PEERS}
    states, samples = {name: DriveState(25) for name in profiles}, {name: [] for name in profiles}
    with ExitStack() as stack:
        robot = stack.enter_context(subprocess.Popen([sys.executable, __file__, "robot", package, shape, prefix]))
        stack.callback(robot.kill)
        ticks = {"ours": our_tick(stack, profiles["ours"], states["ours"], command)}
        ticks |= {name: peer_tick(stack, profiles[name], codecs[name], states[name], command) for name in PEERS}
        metronome = Metronome(CONTROL_HZ)
        for _ in range(rounds):
            for name, tick in ticks.items():
                turn: list[float] = []
                while len(turn) < TICKS_PER_TURN:
                    assert robot.poll() is None, "the robot's process has ended"
                    metronome.wait()
                    took_us, was_fresh = timed_us(tick)
                    turn += [took_us] * was_fresh
                samples[name] += turn
    assert all(np.array_equal(state.values, MEASUREMENT) for state in states.values())
    alone = codecs_us(profiles["ours"], codecs, command)
    return {
        name: {"tick_us": {"p50": np.median(took), "p99": np.percentile(took, 99)}, "codec_us": alone[name]}
        for name, took in samples.items()
    }


def measure(quick: bool) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        package = write_package(Path(folder))
        shapes = {shape: measure_shape(package, shape, 2 if quick else 20) for shape in SHAPES}
    ratios = {
        f"{name}, {shape}": found[name]["tick_us"]["p50"] / found["ours"]["tick_us"]["p50"]
        for shape, found in shapes.items()
        for name in PEERS
    }
    return {"shapes": shapes, "ratios": ratios}


def main() -> None:
    figures = run_benchmark(__doc__, measure)
    print("| Message | Codec | Tick, median µs | p99 | Codec alone, µs |\n|---|---|--:|--:|--:|")
    for shape, found in figures["shapes"].items():
        for name, row in found.items():
            tick = row["tick_us"]
            print(f"| {shape} | {name} | {tick['p50']:.0f} | {tick['p99']:.0f} | {row['codec_us']:.1f} |")
    print(*(f"{name}: {ratio:.1f}× ours" for name, ratio in figures["ratios"].items()), sep="\n")


if __name__ == "__main__":
    if sys.argv[1:2] == ["robot"]:
        be_the_robot(Path(sys.argv[2]), *sys.argv[3:])
    else:
        main()
