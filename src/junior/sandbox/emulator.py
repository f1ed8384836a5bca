"""bashkit's shell, on a file system in memory. It runs as a script, and imports nothing of Junior's, to start fast."""

import io
import sys
import tarfile
from collections.abc import Iterator

import bashkit

_UNLIMITED = 10**12
_ENVIRONMENT = {"HOME": "/tmp", "LANG": "C.UTF-8", "BASHKIT_ALLOW_INPROCESS_PYTHON": "1"}

_Member = tuple[tarfile.TarInfo, bytes]


def main(seconds: float) -> None:
    shell = bashkit.Bash(
        cwd="/workspace",
        env=_ENVIRONMENT,
        hostname="sandbox",
        python=True,
        sqlite=True,
        profile=bashkit.ExecutionProfile.Interactive,
        max_commands=_UNLIMITED,
        max_loop_iterations=_UNLIMITED,
        timeout_seconds=seconds,
    )
    disk, skills = shell.fs(), bashkit.FileSystem()
    disk.mkdir("/workspace", recursive=True)
    for found in skills.read_dir("/"):  # a new file system comes with /dev, /home and /tmp
        skills.remove(f"/{found['name']}", recursive=True)
    command, held_back = "", []
    for member, content in _read_archive():
        try:
            if member.name == "run/command":
                command = content.decode()
            elif member.name.startswith("workspace/"):
                _extract(disk, f"/{member.name}", member, content)
            elif member.name.startswith("skills/"):
                _extract(skills, member.name.removeprefix("skills"), member, content)
        except (RuntimeError, UnicodeError) as error:  # it is past bashkit's own limits, and must not be lost
            _print(f"[This sandbox cannot show /{member.name}: {error}]\n")
            held_back.append((member, content))
    shell.mount("/skills", skills, read_only=True)
    result = shell.execute_sync(command, on_output=lambda out, errors: _print(out + errors))
    if result.error:
        _print(f"bash: {result.error}\n")
    if result.stdout_truncated or result.stderr_truncated:
        _print("\n[Cut: the rest is left out.]\n")
    status = (tarfile.TarInfo("run/status"), str(result.exit_code).encode())
    with tarfile.open(fileobj=sys.stdout.buffer, mode="w|", format=tarfile.GNU_FORMAT, encoding="utf-8") as archive:
        for member, content in [*_walk(disk, "workspace"), *held_back, status]:
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


def _print(text: str) -> None:
    sys.stderr.buffer.write(text.encode(errors="replace"))
    sys.stderr.buffer.flush()


def _read_archive() -> Iterator[_Member]:
    with tarfile.open(fileobj=sys.stdin.buffer, mode="r|", encoding="utf-8") as archive:
        for member in archive:
            file = archive.extractfile(member) if member.isfile() else None
            yield member, file.read() if file else b""


def _extract(disk: bashkit.FileSystem, path: str, member: tarfile.TarInfo, content: bytes) -> None:
    if member.issym():
        disk.symlink(member.linkname, path)
        return
    if member.isdir():
        disk.mkdir(path)
    else:
        disk.write_file(path, content)
    disk.chmod(path, member.mode)


def _walk(disk: bashkit.FileSystem, folder: str) -> Iterator[_Member]:
    for found in disk.read_dir(f"/{folder}") if disk.exists(f"/{folder}") else []:
        member = tarfile.TarInfo(f"{folder}/{found['name']}")
        member.mode = found["metadata"]["mode"]
        match found["metadata"]["file_type"]:
            case "file":
                yield member, disk.read_file(f"/{member.name}")
            case "symlink":
                member.type, member.linkname = tarfile.SYMTYPE, disk.read_link(f"/{member.name}")
                yield member, b""
            case "directory":
                member.type = tarfile.DIRTYPE
                yield member, b""
                yield from _walk(disk, member.name)
            case _:  # a pipe
                pass


if __name__ == "__main__":
    main(float(sys.argv[1]))
