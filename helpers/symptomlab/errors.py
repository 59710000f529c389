"""Errors that are the user's to fix. Commands print them without a traceback."""


class InputError(ValueError):
    """A file, parameter or setting that cannot be used. The message names cause and place."""


class DataUnavailableError(InputError):
    """A public data set is not on this machine and could not be downloaded."""
