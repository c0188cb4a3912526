"""Random arguments for an op, which the tensors' type holds exactly."""

import inspect

import numpy as np

from formulas import FORMULAS


def rounded(values, format):
    values = np.array(values, np.float32)
    if format == "f32":
        return values
    if format == "bfloat8_b":
        # Seven bits hold these, whichever of them share an exponent.
        return np.clip(np.round(values * 16), -127, 127) / np.float32(16)
    bits = values.view(np.uint32)
    return ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32)


def make_arguments(op, shape, format, mean=0, seed=0):
    """`mean` is that of x."""
    random = np.random.default_rng(seed)
    *rows, width = shape
    makers = {
        "x": lambda: random.normal(mean, 1, shape),
        "y": lambda: random.normal(0, 1, shape),
        "residual": lambda: random.normal(0, 1, shape),
        "gate": lambda: random.normal(0, 1, shape),
        "up": lambda: random.normal(0, 1, shape),
        "target": lambda: random.normal(0, 1, shape),
        "d_result0": lambda: random.normal(0, 1, shape),
        "d_loss": lambda: random.normal(1, 0.25, (*rows, 1)),
        "weight": lambda: random.normal(1, 0.5, (1, width)),
        "bias": lambda: random.normal(0, 1, (1, width)),
        "length": lambda: random.integers(1, width, (*rows, 1)),
        "label": lambda: random.integers(0, width, (*rows, 1)),
    }
    if op == "weighted_mean_variance":
        makers["weight"] = lambda: random.uniform(0.5, 1.5, shape)
    if op == "every_primitive":
        # Within the domains of its logarithm and its roots, and often equal to each other.
        makers["x"] = makers["y"] = lambda: random.integers(16, 64, shape) / 31
    parameters = inspect.signature(FORMULAS[op]).parameters.values()
    names = [each.name for each in parameters if each.default is each.empty]

    def make(name):
        if name == "scale":
            return -0.25
        if name in ("label", "length"):
            return makers[name]().astype(np.uint32)
        return rounded(makers[name](), format)

    return {name: make(name) for name in names}
