"""Differentiates an op's graph with PyTorch's own operations, in f64."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from tilerow._compiled import Compiled
from tilerow._kinds import KINDS, shape_of

Slope = Tensor | int | tuple[Tensor, ...]

# These decide by comparing, and must decide as the kernel did.
_COMPARISONS = ("less", "less_equal", "equal", "not_equal")
_DECIDING = (*_COMPARISONS, "minimum", "maximum")


class Rule(NamedTuple):
    """A primitive's value; and for each operand its slope, from the result and the operands.

    A slope that could leave f64's range by itself comes as factors, to be applied one by one.
    """

    value: Callable[..., Tensor]
    slopes: tuple[Callable[..., Slope] | int, ...]


def _share(wins: Tensor, ties: Tensor) -> Tensor:
    return wins.double() + 0.5 * ties.double()


_RULES = {
    "negate": Rule(torch.neg, (-1,)),
    "add": Rule(torch.add, (1, 1)),
    "subtract": Rule(torch.sub, (1, -1)),
    "multiply": Rule(torch.mul, (lambda y, a, b: b, lambda y, a, b: a)),
    "divide": Rule(torch.div, (lambda y, a, b: 1 / b, lambda y, a, b: (y, -1 / b))),
    "power": Rule(
        torch.pow,
        (lambda y, a, b: _product(b, a ** (b - 1)), lambda y, a, b: _product(y, a.log())),
    ),
    "less": Rule(lambda a, b: (a < b).double(), (0, 0)),
    "less_equal": Rule(lambda a, b: (a <= b).double(), (0, 0)),
    "equal": Rule(lambda a, b: (a == b).double(), (0, 0)),
    "not_equal": Rule(lambda a, b: (a != b).double(), (0, 0)),
    "where": Rule(
        lambda c, a, b: torch.where(c != 0, a, b),
        (0, lambda y, c, a, b: (c != 0).double(), lambda y, c, a, b: (c == 0).double()),
    ),
    "minimum": Rule(
        torch.minimum,
        (lambda y, a, b: _share(a < b, a == b), lambda y, a, b: _share(b < a, a == b)),
    ),
    "maximum": Rule(
        torch.maximum,
        (lambda y, a, b: _share(a > b, a == b), lambda y, a, b: _share(b > a, a == b)),
    ),
    "abs": Rule(torch.abs, (lambda y, a: a.sign(),)),
    "sqrt": Rule(torch.sqrt, (lambda y, a: 0.5 / y,)),
    "rsqrt": Rule(torch.rsqrt, (lambda y, a: (y, -0.5 / a),)),
    "exp": Rule(torch.exp, (lambda y, a: y,)),
    "log": Rule(torch.log, (lambda y, a: 1 / a,)),
    "tanh": Rule(torch.tanh, (lambda y, a: 1 - y * y,)),
    "sigmoid": Rule(torch.sigmoid, (lambda y, a: y * torch.sigmoid(-a),)),
    "erf": Rule(torch.erf, (lambda y, a: 2 / math.sqrt(math.pi) * torch.exp(-a * a),)),
}

_REDUCTIONS: dict[str, Callable[..., Tensor]] = {
    "sum": torch.sum,
    "max": torch.amax,
    "min": torch.amin,
}


def _product(a: Tensor, b: Slope) -> Tensor:
    """a * b, where 0 wins over an infinity or a NaN: what has no effect has no derivative."""
    if isinstance(b, tuple):
        return functools.reduce(_product, b, a)
    if isinstance(b, int):
        return a if b == 1 else a * b
    product = a * b
    has_zero = torch.logical_or(a == 0, b == 0)
    return torch.where(torch.logical_and(product.isnan(), has_zero), 0.0, product)


class _Evaluation:
    """The graph's values for some inputs, each of the full rank and in its kind's shape."""

    def __init__(self, op: Compiled, inputs: Sequence[Tensor], axis: int) -> None:
        self.op, self.full, self.axis = op, inputs[0].shape, axis % inputs[0].ndim
        self.nodes, self.results = op._kernel.graph()
        self.is_single = inputs[0].dtype != torch.float64
        self.device = inputs[0].device
        self.values = [self.expanded(i, tensor) for i, tensor in enumerate(inputs)]
        for node in range(len(inputs), len(self.nodes)):
            primitive, kind, operands, number = self.nodes[node]
            selects = primitive in ("minimum", "maximum")
            seen = [self.values[i] for i in operands] if selects else self._operands(node)
            value = self._compute(primitive, seen, number)
            self.values.append(value.expand(self.shape(KINDS[kind])))

    def _operands(self, node: int) -> list[Tensor]:
        primitive, kind, operands, _ = self.nodes[node]
        values = [self.values[i] for i in operands]
        if not (self.is_single and primitive in _DECIDING and KINDS[kind] in ("full", "PerColumn")):
            return values
        for operand, exact in zip(operands, values, strict=True):
            if primitive in _COMPARISONS and self._keeps_precision(operand):
                return [torch.where(value == exact, exact, value.float()) for value in values]
        return [value.float() for value in values]

    def _keeps_precision(self, node: int) -> bool:
        """Whether it is a per-row value that the kernel compares with data in two parts."""
        primitive, kind, _, _ = self.nodes[node]
        return KINDS[kind] == "PerRow" and primitive not in ("parameter", "max", "min")

    def shape(self, kind: str) -> tuple[int, ...]:
        return shape_of(kind, self.full, self.axis)

    def aligned_shape(self, position: int, tensor: Tensor) -> tuple[int, ...]:
        """An input's own shape at the full rank."""
        rank = len(self.full)
        if self.op.parameters[position].kind == "PerColumn":
            return tuple(tensor.numel() if i == self.axis else 1 for i in range(rank))
        return ((1,) * rank + tuple(tensor.shape))[-rank:]

    def expanded(self, position: int, tensor: Tensor) -> Tensor:
        if tensor.device != self.device:
            # A number on the CPU. Unlike a copy, a product does not wait for the device.
            tensor = torch.ones((), dtype=torch.float64, device=self.device) * tensor
        aligned = tensor.double().reshape(self.aligned_shape(position, tensor))
        return aligned.expand(self.shape(self.op.parameters[position].kind))

    def _compute(self, primitive: str, operands: list[Tensor], number: float) -> Tensor:
        like: dict[str, Any] = {"dtype": torch.float64, "device": self.device}
        width = self.full[self.axis]
        if primitive in ("constant", "width"):
            return torch.full((), width if primitive == "width" else number, **like)
        if primitive == "column":
            return torch.arange(width, **like).reshape(self.shape("PerColumn"))
        if primitive in _REDUCTIONS:
            return _REDUCTIONS[primitive](operands[0], self.axis, keepdim=True)
        return _RULES[primitive].value(*operands)

    def slope(self, node: int, side: int) -> Slope:
        """Of a node by one operand, element by element. Ties for an extreme share it evenly."""
        primitive, _, operands, _ = self.nodes[node]
        if primitive == "sum":
            return 1
        if primitive in _REDUCTIONS:
            chosen = (self.values[operands[0]] == self.values[node]).double()
            return chosen / chosen.sum(self.axis, keepdim=True)
        slope = _RULES[primitive].slopes[side]
        if isinstance(slope, int):
            return slope
        return slope(self.values[node], *self._operands(node))

    def edges(self, varying: Sequence[bool]) -> list[tuple[int, int, int]]:
        """(node, side, operand), in order, along each path from an input that varies."""
        reached = {position for position, varies in enumerate(varying) if varies}
        edges = []
        for node, (primitive, _, operands, _) in enumerate(self.nodes):
            for side, operand in enumerate(operands):
                if operand in reached and (
                    primitive in _REDUCTIONS or _RULES[primitive].slopes[side]
                ):
                    edges.append((node, side, operand))
                    reached.add(node)
        return edges


def _add_to(sums: dict[int, Tensor], node: int, term: Tensor) -> None:
    sums[node] = sums[node] + term if node in sums else term


def gradients(
    op: Compiled,
    inputs: Sequence[Tensor],
    needed: Sequence[bool],
    result_gradients: Sequence[Tensor | None],
    axis: int,
) -> list[Tensor | None]:
    graph = _Evaluation(op, inputs, axis)
    sums: dict[int, Tensor] = {}
    for node, gradient in zip(graph.results, result_gradients, strict=True):
        if gradient is not None:
            _add_to(sums, node, gradient.double().sum_to_size(graph.values[node].shape))
    for node, side, operand in reversed(graph.edges(needed)):
        if node in sums:
            term = _product(sums[node], graph.slope(node, side))
            term = term.expand(graph.full) if graph.nodes[node][0] in _REDUCTIONS else term
            _add_to(sums, operand, term.sum_to_size(graph.values[operand].shape))

    def for_input(position: int, tensor: Tensor) -> Tensor:
        if position not in sums:
            return torch.zeros_like(tensor)
        total = sums[position].sum_to_size(graph.aligned_shape(position, tensor))
        return total.reshape(tensor.shape).to(tensor.device, tensor.dtype)

    return [for_input(i, tensor) if needed[i] else None for i, tensor in enumerate(inputs)]


def tangents(
    op: Compiled, inputs: Sequence[Tensor], input_tangents: Sequence[Tensor | None], axis: int
) -> list[Tensor]:
    """The results' tangents, in f64."""
    graph = _Evaluation(op, inputs, axis)
    sums = {i: graph.expanded(i, t) for i, t in enumerate(input_tangents) if t is not None}
    for node, side, operand in graph.edges([t is not None for t in input_tangents]):
        term = _product(sums[operand], graph.slope(node, side))
        if graph.nodes[node][0] in _REDUCTIONS:
            term = term.sum(graph.axis, keepdim=True)
        _add_to(sums, node, term.expand(graph.values[node].shape))
    zero = graph.values[0].new_zeros(())
    return [
        sums.get(node, zero).expand(graph.shape(result.kind))
        for node, result in zip(graph.results, op.results, strict=True)
    ]
