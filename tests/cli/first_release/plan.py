"""Variants go by type alone, and a mode has two parts."""

from types import SimpleNamespace


def buffers(width, resident, keeps_weights):
    return [SimpleNamespace(name=name, cb=cb) for cb, name in enumerate(["cb_x", "cb_mean"])]


VARIANT = SimpleNamespace(buffers=buffers)
PLAN = SimpleNamespace(variants={"bf16": VARIANT, "f32": VARIANT}, modes=[(True, True)])
