"""What `patch` did."""

from dataclasses import dataclass

_NAMES_SHOWN = 3


@dataclass(frozen=True)
class PatchReport:
    """The norms that were swapped, and those left with the reason, by their names in the model."""

    swapped: tuple[str, ...]
    left: dict[str, str]

    def __str__(self) -> str:
        count = len(self.swapped)
        lines = [f"swapped {count} norm{'s' * (count != 1)}, left {len(self.left)}"]
        if self.swapped:
            lines.append(f"  swapped {_abridged(self.swapped)}")
        for reason in dict.fromkeys(self.left.values()):
            names = tuple(name for name in self.left if self.left[name] == reason)
            lines.append(f"  left {_abridged(names)}: {reason}")
        return "\n".join(lines)


def _abridged(names: tuple[str, ...]) -> str:
    shown = ", ".join(name or "the root" for name in names[:_NAMES_SHOWN])
    return shown if len(names) <= _NAMES_SHOWN else f"{shown} and {len(names) - _NAMES_SHOWN} more"
