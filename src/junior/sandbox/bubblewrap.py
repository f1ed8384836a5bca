"""The system's own bash and programs, in Linux namespaces that bubblewrap sets up."""

import os
import shutil
from pathlib import Path

from junior.errors import SetupError
from junior.sandbox import archives
from junior.sandbox.processes import Launch
from junior.settings import Settings
from junior.store.conversations.workspaces import ROOT

MAX_PROCESSES = 128

# Not all of /usr, since /usr/src and /usr/local/etc are common homes for an app and its settings.
_SYSTEM_PATHS = (
    *("/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache"),
    *(f"/usr/{name}" for name in ("bin", "sbin", "lib", "lib64", "libexec", "include", "share")),
    *("/usr/local/bin", "/usr/local/lib"),
)
# There is room to overfill the workspace, so that a full disk never passes for a result that fits.
_WRITABLE_PATHS = (ROOT, "/tmp", "/dev/shm", "/run", "/skills")
_TMPFS_BYTES = 2 * archives.MAX_ARCHIVE_BYTES
_NOBODY = 65534
_ENVIRONMENT = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": "/tmp", "LANG": "C.UTF-8"}

_SCRIPT = f"""
tar --extract --same-permissions --delay-directory-restore --warning=no-timestamp --file - || exit
(
  echo 1000 >/proc/self/oom_score_adj
  ulimit -c 0 -u {MAX_PROCESSES} -d "$1" && cd {ROOT} && exec bash -c 'eval "$(<{archives.COMMAND})"'
) </dev/null >&2
echo $? >/run/status
chmod -R u+rX {ROOT}
exec tar --create --warning=none --file - workspace run/status
"""


def launch(settings: Settings) -> Launch:
    """The bwrap command line. Raises `SetupError` if bwrap is not installed."""
    if not (program := shutil.which("bwrap")):
        raise SetupError("bwrap is not installed")
    arguments = [program, "--unshare-all", "--unshare-user", "--disable-userns", "--die-with-parent", "--new-session"]
    arguments += ["--hostname", "sandbox", "--proc", "/proc", "--dev", "/dev"]
    for path in _SYSTEM_PATHS:
        arguments += ["--ro-bind-try", path, path]
    for path in _paths_to_hide():
        arguments += ["--tmpfs", path, "--remount-ro", path]
    for path in _WRITABLE_PATHS:
        arguments += ["--size", str(_TMPFS_BYTES), "--tmpfs", path]
    # Above the limit that `processes` enforces: this one still holds while the worker is too busy to look.
    data_kib = 2 * 1024 * settings.junior_sandbox_memory_mib
    arguments += ["--remount-ro", "/dev", "--remount-ro", "/", "bash", "-c", _SCRIPT, "sandbox", str(data_kib)]
    # Root would be exempt from the limit on processes, and would own the system's files.
    return Launch(arguments, _ENVIRONMENT, _NOBODY if os.geteuid() == 0 else None)


def _paths_to_hide() -> list[str]:
    """Where the system's folders would expose Junior's working folder, with its `.env` and its database."""
    here = Path.cwd()
    real = {path: Path(path).resolve() for path in _SYSTEM_PATHS}
    return [str(path / here.relative_to(target)) for path, target in real.items() if here.is_relative_to(target)]
