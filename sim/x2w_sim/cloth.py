"""A square of cloth as MJCF."""

from collections.abc import Iterable

from x2w_sim.robot import CLOTH_CONTACT

THICKNESS = 0.004
FIRST_VERTEX = "cloth_0"


def spaced(values: Iterable[float]) -> str:
    return " ".join(map(str, values))


def cloth_mjcf(
    grid: int,
    side: float,
    place: tuple[float, float, float],
    colour: Iterable[float],
    *,
    turn_degrees: float = 0.0,
    touches_itself: bool = True,
) -> str:
    """`grid` × `grid` vertices, lying flat on the point `place`."""
    spacing, (x, y, top) = side / (grid - 1), place
    return f"""
    <flexcomp name="cloth" type="grid" dim="2" count="{grid} {grid} 1" spacing="{spacing} {spacing} {spacing}"
              pos="{x} {y} {top + THICKNESS / 2}" euler="0 0 {turn_degrees}" radius="{THICKNESS / 2}" mass="0.04"
              rgba="{spaced(colour)} 1">
      <edge equality="true" solref="0.01 1"/>
      <contact contype="{CLOTH_CONTACT}" conaffinity="{CLOTH_CONTACT}" solref="0.01 1"
               selfcollide="{"auto" if touches_itself else "none"}"/>
    </flexcomp>
    """
