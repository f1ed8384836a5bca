"""What a test does when the machine lacks a program or a download."""

import os

import pytest

__all__ = ["needs"]


def needs(present: object, install: str) -> None:
    """Unless `present` is truthy, skip the test and say what to install. In CI nothing is skipped, so it fails."""
    __tracebackhide__ = True
    if present:
        return
    if os.environ.get("CI", "").lower() in {"true", "1"}:
        pytest.fail(f"CI must have {install}", pytrace=False)
    pytest.skip(f"install {install}")
