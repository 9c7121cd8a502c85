"""The errors that tastebits raises on purpose.

A message names an option as Python spells it, in backticks: `scale=`, or `model=watch`. The command
line and the server respell it.
"""

import re

OPTION = re.compile(r"`([a-z_]+)=([^`]*)`")


def with_flags(message: str) -> str:
    """Return a message whose options are spelled as on the command line."""

    def flag(option: re.Match[str]) -> str:
        value = "" if option[2] in ("", "True") else " " + option[2].strip('"')
        return "--" + option[1].replace("_", "-") + value

    return OPTION.sub(flag, message)


class TastebitsError(Exception):
    """A failure that has been understood; its message names the cause."""


class InputError(TastebitsError, ValueError):
    """A file, an id or a setting is wrong, and the caller can mend it."""


class ModelFileError(InputError):
    """A model file is damaged, foreign, or from a newer release."""


class UnreadModelError(ModelFileError):
    """A model file may be whole, but needs a newer release or another package."""


class DivergenceError(InputError):
    """Training left the finite numbers with these settings."""


class NotFittedError(InputError, AttributeError):
    """A recipe was asked what only the model that its `fit` returns can answer."""


class NoRatingsError(InputError):
    """A source is well formed, and empty."""


class NoTimesError(InputError):
    """A model of time was given ratings without times."""


class UnknownItemWarning(UserWarning):
    """An item to allow or to deny matches nothing, and may be a slip."""
