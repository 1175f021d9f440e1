"""The exceptions that stand for the C library's statuses."""

from typing import NoReturn


class Error(RuntimeError):
    """A device is missing or has failed, or cannot run the kernel."""


class ArgumentError(Error, TypeError, ValueError):
    """An argument has the wrong name, type or shape."""


class CompileError(Error):
    """The source has errors. The message holds the compiler's diagnostics."""


class Fault(Error):
    """A kernel has failed a check. The message has the line and the index."""


BY_STATUS: dict[int, type[Exception]] = {
    1: ArgumentError,
    2: CompileError,
    5: MemoryError,
    6: Fault,
}


def throw(status: int, message: str) -> NoReturn:
    """The extension calls this."""
    raise BY_STATUS.get(status, Error)(message)
