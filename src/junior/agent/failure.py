"""How a Turn fails."""

from junior.contract import TurnError


class TurnFailed(Exception):
    """The Turn cannot go on, and another Run would not help."""

    def __init__(self, error: TurnError) -> None:
        super().__init__(error.code)
        self.error = error
