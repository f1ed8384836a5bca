"""Scratch git repositories, which no setting of the machine's user affects."""

import os
import subprocess


def git(folder, *arguments):
    environment = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull}
    who = ["-c", "user.name=Pat", "-c", "user.email=pat@example.com"]
    return subprocess.check_output(["git", *who, *arguments], cwd=folder, env=environment, text=True).strip()


def commit(folder):
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--allow-empty", "--message=Change")
    return git(folder, "rev-parse", "HEAD")
