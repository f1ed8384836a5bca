"""`junior chat` in an emulator, which turns its output into what a person would see."""

import codecs
import os
import re
import select
import tempfile
import termios
from pathlib import Path

import pyte

from junior.testing import forks, processes, waiting

ROWS, COLUMNS = 20, 80


class Terminal:
    def __init__(self, junior, arguments, command="chat"):
        self.raw = ""
        self._screen = pyte.HistoryScreen(COLUMNS, ROWS, history=10_000)
        self._stream = pyte.Stream(self._screen)
        self._screen.write_process_input = self.type
        self._decoder = codecs.getincrementaldecoder("utf-8")()
        self._keyboard, self._device = os.openpty()
        termios.tcsetwinsize(self._device, (ROWS, COLUMNS))
        streams = Path(tempfile.mkdtemp(prefix=".terminal-", dir=junior.folder))
        for name in ("stdin", "stdout", "stderr"):
            (streams / name).symlink_to(os.ttyname(self._device))
        environment = processes.environment({"HOME": str(junior.folder), "TERM": "xterm-256color", **junior.settings})
        self.child = forks.start([command, *arguments], junior.folder, environment, streams)

    @property
    def text(self):
        """The scrollback, then the screen."""
        self._read()
        above = ["".join(line[column].data for column in range(COLUMNS)) for line in self._screen.history.top]
        return "\n".join(line.rstrip() for line in [*above, *self._screen.display]).rstrip()

    def see(self, pattern):
        def look():
            exited, found = self._has_exited(), re.search(pattern, self.text, re.DOTALL)
            assert found or not exited, f"It exited without showing {pattern!r} in\n{self.text}"
            return found

        return waiting.until(look, lambda: f"{pattern!r} in\n{self.text}")

    def prompt(self, after=""):
        self.see(after + r".*Type a message, or /exit$")

    def type(self, keys):
        os.write(self._keyboard, keys.encode())

    def status(self):
        waiting.until(self._has_exited, lambda: f"an exit after\n{self.text}")
        return forks.exit_code(self.child)

    def close(self):
        self.child.kill()
        self.status()
        os.close(self._keyboard)
        os.close(self._device)

    def _has_exited(self):
        exited = forks.exit_code(self.child) is not None
        self._read()
        return exited

    def _read(self):
        while select.select([self._keyboard], [], [], 0)[0] and (data := os.read(self._keyboard, 65536)):
            output = self._decoder.decode(data)
            self.raw += output
            self._stream.feed(output)
