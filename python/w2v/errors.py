"""The exceptions and the warning class of w2v."""

from typing import Any


class Error(Exception):
    """Any failure of w2v's own. An argument of the wrong type is a plain `TypeError`."""


class FileError(Error, OSError):
    """A file could not be read or written. `errno` is the system's number for the cause."""

    model: Any = None
    """The trained model, if the error came from saving it after training."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.args, {**vars(self), "errno": self.errno}


class MissingFileError(FileError, FileNotFoundError):
    """A file or a folder is not there."""


class InputError(Error, ValueError):
    """An input is damaged, ambiguous, or not what it should be."""


class SettingError(Error, ValueError):
    """An option makes no sense, alone or beside another."""


class UnknownWordError(Error, KeyError):
    """The model lacks a word or an id."""

    # The extension gives an object in place of the message, which looks for the nearest spellings only when it is read.
    @property
    def args(self) -> tuple[Any, ...]:
        return tuple(map(str, super().args))

    @args.setter
    def args(self, args: tuple[Any, ...]) -> None:
        Exception.__init__(self, *args)

    def __str__(self) -> str:
        # KeyError would put the message in quotes.
        return Exception.__str__(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.args, vars(self)


class LimitError(Error):
    """The job is past a stated limit, or needs more memory than there is."""


class DeviceError(Error):
    """The GPU or instruction set that was asked for is missing, or failed."""


class DivergedError(Error):
    """The weights grew without bound."""


class W2vWarning(UserWarning):
    """The class of all w2v's warnings, which are those that the command prints."""
