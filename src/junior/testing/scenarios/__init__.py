"""Runs scenario tables through Junior's real entry points. docs/reference/scenarios.md gives the format.

Start at `runner`: `tables` reads a file, `cells` and `ways` spread it over the entry points, `execution` acts, and
`outcome` and `compare` judge the result.
"""

from junior.testing.scenarios.cells import cells_of
from junior.testing.scenarios.runner import Runner

__all__ = ["Runner", "cells_of"]
