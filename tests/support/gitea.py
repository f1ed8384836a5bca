"""A real forge: a private Gitea on a loopback port, gone afterwards. It is typed, since the benchmarks use it too."""

import base64
import hashlib
import os
import pwd
import secrets
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import httpx2

from junior.testing.needs import needs
from tests.support import server_programs

Files = Mapping[str, str | bytes]

_SETTINGS = """
RUN_MODE = prod
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
; The default takes its time on each request that has Basic credentials.
PASSWORD_HASH_ALGO = pbkdf2$1$32
[oauth2]
; Starting would wait for a new RSA key.
ENABLED = false
JWT_SIGNING_ALGORITHM = HS256
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = warn
"""


class Gitea:
    """A server that runs while the context is entered. For git, `token` is the password of any user name."""

    user = "pat"

    def __enter__(self) -> Self:
        program = shutil.which("gitea") or ""
        needs(program, "Gitea (`micromamba install -c conda-forge gitea`, or `brew install gitea`)")
        with ExitStack() as stack:
            # Not the test's folder or TMPDIR, which another account may be unable to reach.
            made = tempfile.TemporaryDirectory(prefix="junior-gitea-", dir="/tmp", ignore_cleanup_errors=True)
            folder, port = Path(stack.enter_context(made)), server_programs.free_port()
            (folder / "app.ini").write_text(_SETTINGS.format(port=port))
            account = _unprivileged_owner(folder)
            gitea = [program, f"--work-path={folder}", f"--config={folder}/app.ini"]
            environment = {"PATH": os.environ["PATH"], "HOME": str(folder)}
            stack.enter_context(server_programs.listening([*gitea, "web"], port, folder, environment, account))

            who = [f"--username={self.user}", f"--email={self.user}@example.com", "--random-password"]
            create = [*gitea, "admin", "user", "create", *who, "--must-change-password=false", "--access-token"]
            said = subprocess.check_output(create, cwd=folder, env=environment, text=True, **account)
            self.token: str = said.partition("Access token was successfully created...")[2].split()[0]
            self.url = f"http://127.0.0.1:{port}"
            headers = {"Authorization": f"token {self.token}"}
            client = httpx2.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=60, trust_env=False)
            self._client = stack.enter_context(client)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def api(self, method: str, path: str, json: object = None) -> Any:
        """The JSON that a path under `/api/v1` answers. A refusal raises."""
        response = self._client.request(method, path, json=json)
        if not response.is_success:
            raise RuntimeError(f"Gitea answered {method} {path} with {response.status_code}: {response.text}")
        return response.json() if response.content else None

    def publish(self, name: str, version: str, wheel: bytes) -> str:
        """Upload a wheel to Gitea's own package registry, and give that index's address, with a login."""
        index = f"{self.url}/api/packages/{self.user}/pypi"
        fields = {"name": name, "version": version, "sha256_digest": hashlib.sha256(wheel).hexdigest()}
        upload = {"content": (f"{name}-{version}-py3-none-any.whl", wheel)}
        self._client.post(index, data=fields, files=upload).raise_for_status()
        return f"{index.replace('//', f'//{self.user}:{self.token}@')}/simple"

    def repository(self, files: Files) -> str:
        """The "owner/name" of a new private repository, with `files` on `main`. No files leave it empty."""
        wanted = {"name": f"shop-{secrets.token_hex(4)}", "private": True, "default_branch": "main"}
        name: str = self.api("POST", "/user/repos", wanted)["full_name"]
        if files:
            self.commit(name, "main", files)
        return name

    def commit(self, name: str, branch: str, files: Files) -> str:
        """Add or replace files on a branch, which starts from `main` if it is new. Return the commit's hash."""
        encoded = {path: body.encode() if isinstance(body, str) else body for path, body in files.items()}
        changes = [
            {"operation": "upload", "path": path, "content": base64.b64encode(body).decode()}
            for path, body in encoded.items()
        ]
        start = branch if branch in self.branches(name) else "main"
        change = {"branch": start, "new_branch": branch, "message": "Change", "files": changes}
        return str(self.api("POST", f"/repos/{name}/contents", change)["commit"]["sha"])

    def branches(self, name: str) -> dict[str, str]:
        """Each branch's commit, from git itself. Gitea's own list of branches may lag behind a push."""
        response = self._client.get(f"{self.url}/{name}.git/info/refs", params={"service": "git-upload-pack"})
        lines = (line.partition("\0")[0].partition(" refs/heads/") for line in response.raise_for_status().iter_lines())
        return {branch: before[-40:] for before, _, branch in lines if branch}

    def pulls(self, name: str) -> list[dict[str, Any]]:
        """The newest 50 pull requests, open or not, as the API gives them, oldest first."""
        return sorted(self.api("GET", f"/repos/{name}/pulls?state=all&limit=50"), key=lambda pull: pull["number"])


def _unprivileged_owner(folder: Path) -> dict[str, Any]:
    """Gitea refuses to run as root, so root hands the folder to nobody. Return Popen's arguments for its owner."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    for path in (folder, *folder.iterdir()):
        os.chown(path, nobody.pw_uid, nobody.pw_gid)
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
