"""The testing kit: Junior as real processes on real databases, with only the outside world faked.

Start at `fixtures` for pytest, or at `scenarios` for tables. `model`, `slack`, `github` and `oauth` are the fakes.
"""
