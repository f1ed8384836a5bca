"""The outside world of the sandbox's tests."""

import pytest

from tests.sandbox import desks
from tests.support.gitea import Gitea
from tests.support.registry import Registry


@pytest.fixture(scope="session")
def gitea():
    with Gitea() as server:
        yield server


@pytest.fixture(scope="session")
def registry():
    with Registry(credentials=("ci", "planted-index-password")) as server:
        server.add_wheel("money", desks.MONEY)
        server.add_npm("greeter", {"index.js": "module.exports = 'hi'", "cli.js": CLI}, bin={"greet": "cli.js"})
        yield server
        server.verify()


CLI = """#!/usr/bin/env node
const fs = require("fs"), folder = `${process.env.HOME}/.cache/greeter`;
if (process.argv[2] === "install") {
  fs.mkdirSync(folder, {recursive: true});
  fs.writeFileSync(`${folder}/voice`, process.argv[3]);
} else console.log(fs.readFileSync(`${folder}/voice`, "utf8"));
"""
