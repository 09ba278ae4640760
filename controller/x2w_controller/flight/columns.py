"""What a flight record keeps of one tick."""

from x2w_controller.controller import Controller
from x2w_proto.arrays import Array
from x2w_proto.local_messages import STIFFNESS

TIME, REQUEST, MODE, LIMIT = range(4)
SCALARS = 4


def tick_parts(controller: Controller) -> tuple[Array, Array, Array]:
    """Live views of what follows the scalars: the measurement, the targets, and the command without its gains."""
    return controller.measured.buffer, controller.received.buffer, controller.command.values[:STIFFNESS].ravel()
