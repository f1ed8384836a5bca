"""The errors that cross layers."""


class SetupError(Exception):
    """Junior cannot start as it is set up. The message is one line that names the cause and, if it can, the cure."""
