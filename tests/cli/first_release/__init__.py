"""A small package, written by hand in the form of release 0.1.0, with that release's race."""

from .op import centered

__all__ = ["centered"]
