"""Runs the programs that build and use the clients."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]


def run(folder, *command, env=None):
    result = subprocess.run(command, cwd=folder, env=env, capture_output=True, encoding="utf-8", timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout
