"""`junior init`: copies the starter app, and never writes over a file."""

import shlex
from pathlib import Path

from junior.agent import app
from junior.errors import SetupError

_STARTER = Path(__file__).with_name("starter")


def run(folder: Path) -> None:
    # A table runs on the app beside it, if there is one. In a clone of Junior, `scenarios/` has its own.
    tables = app.FOLDER / "scenarios" if (folder / "scenarios" / app.FOLDER).is_dir() else Path("scenarios")
    for source in sorted(_STARTER.rglob("*")):
        name = source.relative_to(_STARTER)
        if source.is_file() and "__pycache__" not in name.parts:
            print(_copy(source, _target_path(folder, tables / name.name if name.parts[0] == "scenarios" else name)))
    change_folder = [] if folder == Path() else [f"cd {shlex.quote(str(folder))}"]
    steps = {} if (folder / ".env").exists() else {"cp .env.example .env": "then put a model's key in it"}
    steps["junior check"] = "tries the settings and the app"
    steps[f"junior scenarios {tables}/"] = "tests the app, with no key"
    explained = [f"{step:<{max(map(len, steps))}}   # {why}" for step, why in steps.items()]
    print("\nNext:", *change_folder, *_gitignore_advice(folder / ".gitignore"), *explained, "junior chat", sep="\n  ")


def _gitignore_advice(gitignore: Path) -> list[str]:
    """Advise on what an existing `.gitignore` lacks, since git could otherwise take the keys and the database."""
    text = gitignore.read_text("utf-8-sig", "replace") if gitignore.is_file() else ""
    listed = {line.strip("/*") for line in text.split()}
    missing = [name for name in (".env", ".junior") if name not in listed]
    return [f"# add {' and '.join(missing)} to .gitignore, to keep secrets out of git"] if missing else []


def _target_path(folder: Path, name: Path) -> Path:
    """Where a starter file goes. It keeps the case of existing names: Junior refuses `soul.md` beside `SOUL.md`."""
    place = folder / name.parts[0]
    for part in name.parts[1:]:
        place = app.find(place, part) or place / part
    return place


def _copy(source: Path, target: Path) -> str:
    try:
        if target.exists() or target.is_symlink():
            return f"kept   {target}"
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("xb") as file:
            file.write(source.read_bytes())
    except OSError as error:
        raise SetupError(f"{target} cannot be written: {error}") from None
    return f"wrote  {target}"
