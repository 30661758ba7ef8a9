"""The one exception whose message is written for the user. It needs no Django."""


class InputError(ValueError):
    """A request that cannot be met as it stands; the message names the cause.

    Commands print it without a traceback, pages show it, and a job fails with it.
    """


class FinalError(InputError):
    """A job would fail in the same way each time, so its page offers `url` and no retry."""

    url = ""
