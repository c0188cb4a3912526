"""What `patch` or `unpatch` did."""

from dataclasses import dataclass

_NAMES_SHOWN = 3


@dataclass(frozen=True)
class PatchReport:
    """The modules that were swapped, and those left with the reason, by their names in the model.

    `mlps` and `losses` say which of `swapped` are not norms.
    """

    swapped: tuple[str, ...]
    left: dict[str, str]
    mlps: tuple[str, ...] = ()
    losses: tuple[str, ...] = ()

    def __str__(self) -> str:
        others = (*self.mlps, *self.losses)
        norms = tuple(name for name in self.swapped if name not in others)
        counts = [_counted(norms, "norm", "norms")]
        if self.mlps:
            counts.append(_counted(self.mlps, "MLP", "MLPs"))
        if self.losses:
            counts.append(_counted(self.losses, "loss", "losses"))
        lines = [f"swapped {', '.join(counts)}, left {len(self.left)}"]
        lines += [f"  swapped {_abridged(names)}" for names in (norms, self.mlps) if names]
        if self.losses:
            lines.append(f"  swapped the loss of {_abridged(self.losses)}")
        for reason in dict.fromkeys(self.left.values()):
            names = tuple(name for name in self.left if self.left[name] == reason)
            lines.append(f"  left {_abridged(names)}: {reason}")
        return "\n".join(lines)


def _counted(names: tuple[str, ...], one: str, many: str) -> str:
    return f"{len(names)} {one if len(names) == 1 else many}"


def _abridged(names: tuple[str, ...]) -> str:
    shown = ", ".join(name or "the root" for name in names[:_NAMES_SHOWN])
    return shown if len(names) <= _NAMES_SHOWN else f"{shown} and {len(names) - _NAMES_SHOWN} more"
