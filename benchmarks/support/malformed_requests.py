"""Requests that are wrong in one way each, with the statuses that they may get."""

import numpy as np

from x2w_policy_server.serving.settings import MAX_MESSAGE_BYTES
from x2w_proto.v1 import policy_pb2

INVALID, STALE, TOO_MUCH = "INVALID_ARGUMENT", "FAILED_PRECONDITION", "RESOURCE_EXHAUSTED"
FRAME_HEADER, START_OF_SCAN = b"\xff\xc0", b"\xff\xda"


def malformed(good, random):
    """One of each kind: its bytes, and the statuses that are right for it."""

    def changed(**fields):
        message = policy_pb2.InferRequest(**{field.name: value for field, value in good.ListFields()} | fields)
        return message.SerializeToString()

    def with_image(image):
        return changed(images=dict(good.images) | {camera: image})

    camera = str(random.choice(sorted(good.images)))
    jpeg, data, state = good.images[camera], good.SerializeToString(), np.frombuffer(good.state, "<f4").copy()
    state[random.integers(len(state))] = random.choice([np.nan, np.inf, -np.inf])
    size_at, scan_at = jpeg.index(FRAME_HEADER) + 5, jpeg.index(START_OF_SCAN)
    huge = b"".join(int(side).to_bytes(2) for side in random.integers(20_000, 65_000, 2))
    # Cut between two later fields, a message is a valid one with no prompt, prefix or seed.
    cut = random.integers(data.index(good.state, data.index(jpeg) + len(jpeg)) - 2)
    return {
        "truncated": (data[:cut], {INVALID, STALE}),
        "random bytes": (random.bytes(random.integers(1, 2000)), {INVALID, STALE}),
        "oversized": (with_image(bytes(MAX_MESSAGE_BYTES + random.integers(1000))), {TOO_MUCH}),
        "stale contract": (changed(contract_digest=random.bytes(8).hex()), {STALE}),
        "state of another shape": (changed(state=good.state + bytes(random.integers(1, 40))), {INVALID}),
        "state not finite": (changed(state=state.tobytes()), {INVALID}),
        "prefix of another shape": (changed(prefix=good.prefix + bytes(random.choice([1, 3, 100_000]))), {INVALID}),
        "long prompt": (changed(prompt="x" * random.integers(513, 100_000)), {INVALID}),
        "camera missing": (
            changed(images={name: good.images[name] for name in set(good.images) - {camera}}),
            {INVALID},
        ),
        "image that decodes huge": (with_image(jpeg[:size_at] + huge + jpeg[size_at + 4 :]), {INVALID}),
        "image cut short": (with_image(jpeg[: random.integers(len(jpeg) - 10)]), {INVALID}),
        "image of many scans": (with_image(jpeg[:scan_at] + jpeg[scan_at:-2] * 20 + jpeg[-2:]), {INVALID}),
    }
