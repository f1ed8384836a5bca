"""Looks at the processes that a Junior starts."""

from contextlib import suppress

import psutil


def has_ended(process):
    """An orphan stays a zombie in a container whose first process reaps none."""
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True
