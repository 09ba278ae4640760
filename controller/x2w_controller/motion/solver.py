"""Hands a problem to DAQP, without the variables that no row involves. Those keep their clamped goal."""

import math
from typing import NamedTuple

import daqp
import numpy as np

from x2w_controller.motion.problem import MAX_ROWS, NEGLIGIBLE, Problem
from x2w_controller.motion.tables import NO_LIMIT
from x2w_controller.motion.vectors import clamp
from x2w_proto.arrays import Array, Indices
from x2w_proto.compiled import bound, compiled

MAX_ITERATIONS = 150
OPTIMAL = 1
UNBOUNDED = 1e30


class Packed(NamedTuple):
    variables: Indices
    gradient: Array
    matrix: Array
    lower: Array
    upper: Array
    """Of the variables, then of the rows."""


@compiled
def _pack(problem: Problem, packed: Packed) -> tuple[int, int]:
    rows, count = problem.size.rows, 0
    for row in range(rows):
        norm = 0.0
        for weight in problem.rows[row]:
            norm += weight * weight
        inverse = 1 / math.sqrt(norm)
        for variable in range(len(problem.x)):
            problem.rows[row, variable] *= inverse
        problem.needs[row] *= inverse
    for variable in range(len(problem.x)):
        involved = False
        for row in range(rows):
            involved |= abs(problem.rows[row, variable]) > NEGLIGIBLE
        if involved:
            packed.variables[count], packed.gradient[count] = variable, -problem.goal[variable]
            packed.lower[count], packed.upper[count] = problem.least[variable], problem.most[variable]
            count += 1
    for row in range(rows):
        packed.lower[count + row], packed.upper[count + row] = problem.needs[row], UNBOUNDED
        for column in range(count):
            packed.matrix[row * count + column] = problem.rows[row, packed.variables[column]]
    return rows, count


@compiled
def _unpack(problem: Problem, packed: Packed, solution: Array, multipliers: Array) -> int:
    count = len(solution)
    for column in range(count):
        variable = packed.variables[column]
        # The solver meets its bounds only to a tolerance.
        problem.x[variable] = clamp(solution[column], problem.least[variable], problem.most[variable])
    label, strongest = NO_LIMIT, 0.0
    for row in range(problem.size.rows):
        if abs(multipliers[count + row]) > strongest:
            label, strongest = problem.labels[row], abs(multipliers[count + row])
    return label


class Solver:
    """It keeps nothing from one tick to the next, so a replay can begin at any tick."""

    def __init__(self, problem: Problem) -> None:
        most = len(problem.x)
        (lower, upper), gradient, matrix = np.zeros((2, most + MAX_ROWS)), np.zeros(most), np.zeros(most * MAX_ROWS)
        packed = Packed(np.zeros(most, int), gradient, matrix, lower, upper)
        self._pack = bound(_pack, problem, packed)
        self._unpack = bound(_unpack, problem, packed, later=(gradient, gradient))
        identities = [np.eye(count) for count in range(most + 1)]
        # Views for every size, made once: making them costs about as much as a solve.
        self._arguments = {
            (rows, count): (
                identities[count],
                gradient[:count],
                matrix[: rows * count].reshape(rows, count),
                upper[: count + rows],
                lower[: count + rows],
            )
            for rows in range(MAX_ROWS + 1)
            for count in range(most + 1)
        }

    def solve(self) -> int | None:
        """Leave the solution in the problem's `x`, and name the row that bends it most. None if there is none."""
        solution, cost, outcome, details = daqp.solve(*self._arguments[self._pack()], iter_limit=MAX_ITERATIONS)
        if outcome != OPTIMAL or not math.isfinite(cost):
            return None
        return self._unpack(solution, details["lam"])
