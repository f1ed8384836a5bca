"""`junior chat` in an emulator, which turns its output into what a person would see."""

import re

import pexpect
import pyte

from junior.testing import processes, waiting

ROWS, COLUMNS = 20, 80


class Terminal:
    def __init__(self, junior, arguments):
        self.raw = ""
        self._screen = pyte.HistoryScreen(COLUMNS, ROWS, history=10_000)
        self._stream = pyte.Stream(self._screen)
        self.child = pexpect.spawn(
            processes.COMMAND[0],
            [*processes.COMMAND[1:], "chat", *arguments],
            cwd=junior.folder,
            env=processes.environment({"HOME": str(junior.folder), "TERM": "xterm-256color", **junior.settings}),
            dimensions=(ROWS, COLUMNS),
            encoding="utf-8",
        )
        self._screen.write_process_input = self.child.send
        self._closed = False

    @property
    def text(self):
        """The scrollback, then the screen."""
        self._read()
        above = ["".join(line[column].data for column in range(COLUMNS)) for line in self._screen.history.top]
        return "\n".join(line.rstrip() for line in [*above, *self._screen.display]).rstrip()

    def see(self, pattern):
        return waiting.until(lambda: re.search(pattern, self.text, re.DOTALL), lambda: f"{pattern!r} in\n{self.text}")

    def prompt(self, after=""):
        self.see(after + r".*Type a message, or /exit$")

    def type(self, keys):
        self.child.send(keys)

    def status(self):
        waiting.until(self._read, lambda: f"an exit after\n{self.text}")
        return self.child.wait()

    def _read(self):
        try:
            while not self._closed:
                output = self.child.read_nonblocking(65536, timeout=0)
                self.raw += output
                self._stream.feed(output)
        except pexpect.TIMEOUT:
            pass
        except pexpect.EOF:
            self._closed = True
        return self._closed
