"""A real S3 server, rclone's, with one bucket on a loopback port. It checks each request's signature.

Unlike Amazon's, it ignores the conditions of a write, such as If-None-Match.
"""

import secrets
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

from junior.testing.needs import needs
from tests.support import server_programs

BUCKET, PREFIX = "junior", "snapshots"


class S3:
    """A server that runs while the context is entered. `settings` are the variables that reach `url`."""

    url = f"s3://{BUCKET}/{PREFIX}"

    def __enter__(self):
        program = shutil.which("rclone")
        needs(program, "rclone 1.65 or later (`micromamba install -c conda-forge rclone`, or `brew install rclone`)")
        port, key, secret = server_programs.free_port(), "junior-tests", secrets.token_hex(20)
        self.settings = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": key,
            "AWS_SECRET_ACCESS_KEY": secret,
        }
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="junior-s3-")))
            self._objects = folder / "buckets" / BUCKET / PREFIX
            self._objects.parent.mkdir(parents=True)
            command = [program, "serve", "s3", "buckets", f"--addr=127.0.0.1:{port}", f"--auth-key={key},{secret}"]
            stack.enter_context(server_programs.listening(command, port, folder, {"HOME": str(folder)}, {}))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def keys(self):
        """The objects under `url`, sorted and relative to it. They are read from the server's disk."""
        return sorted(str(path.relative_to(self._objects)) for path in self._objects.rglob("*") if path.is_file())
