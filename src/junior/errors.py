"""The two errors that any layer may raise. The others stand beside the code that raises them."""


class SetupError(Exception):
    """Junior cannot start as it is set up. The message is one line that names the cause and, if it can, the fix."""


class Invalid(Exception):
    """What was asked for cannot be done as it stands. The message names the cause, for a person or for the model."""
