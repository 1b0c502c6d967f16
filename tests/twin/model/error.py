"""The one error of the twin."""


class TwinError(Exception):
    """Bad input, or a twin that cannot do what was asked. Its text is for the user."""
