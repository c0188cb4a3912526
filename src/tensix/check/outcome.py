"""How a stage ends, other than by passing."""


class Failed(Exception):
    """The package is at fault."""


class Skipped(Exception):
    """This machine lacks something that the stage needs."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise Failed(message)
