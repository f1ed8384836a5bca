"""Reads a text file that a person wrote, and says what is wrong with one by its path and line."""

from pathlib import Path


class FileError(Exception):
    """Something is wrong with a file, at that line if one is given."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.line = line

    def describe(self, path: Path) -> str:
        return f"{path}, line {self.line}: {self}" if self.line else f"{path}: {self}"


def read(path: Path, max_kib: int = 1024) -> str:
    """The file's text, without a BOM and with LF at the end of each line. Raises `FileError`."""
    try:
        if not path.is_file():
            raise FileError("there is no such file")
        if path.stat().st_size > max_kib * 1024:
            raise FileError(f"it is over {max_kib // 1024} MiB" if max_kib >= 1024 else f"it is over {max_kib} KiB")
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise FileError(f"save it as UTF-8 ({error})", line) from None
    except OSError as error:
        raise FileError(f"it cannot be read: {error.strerror}") from None
    if "\0" in text:  # as UTF-16 without a BOM has
        raise FileError("save it as UTF-8, with no NUL character", text.count("\n", 0, text.index("\0")) + 1)
    return text
