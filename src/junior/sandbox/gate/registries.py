"""Finds the package registries that the host's own pip, uv and npm use, and the credentials that they send."""

import base64
import configparser
import contextlib
import os
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import httpx2
import structlog

from junior.settings import Settings
from junior.text import plain_files

log = structlog.get_logger(__name__)

_PYPI, _NPM = "https://pypi.org/simple", "https://registry.npmjs.org/"
_ALWAYS = ("https://files.pythonhosted.org", "https://index.crates.io", "https://static.crates.io")


@dataclass(frozen=True)
class Registry:
    root: httpx2.URL
    authorization: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Registries:
    reachable: list[Registry]
    environment: dict[str, str]
    """Points the sandbox's tools at the same addresses, without their credentials."""
    npmrc: str


def find(settings: Settings) -> Registries:
    index, *extras = _python_indexes()
    npm = _npm_settings()
    scoped = {key: url for key, value in npm.items() if key.endswith(":registry") and (url := _parse(value))}
    default = _parse(npm.get("registry", "")) or httpx2.URL(_NPM)
    others = [*_ALWAYS, *settings.junior_sandbox_registries]
    reachable = [
        *(_registry(url) for url in (index, *extras)),
        *(_registry(url, npm) for url in (default, *scoped.values())),
        *([Registry(httpx2.URL("https://registry.yarnpkg.com/"))] if default == _NPM else []),
        *(_registry(url) for url in filter(None, map(_parse, others))),
    ]
    environment = dict.fromkeys(("PIP_INDEX_URL", "UV_DEFAULT_INDEX"), _bare(index)) if index != _PYPI else {}
    environment |= dict.fromkeys(("PIP_EXTRA_INDEX_URL", "UV_INDEX") if extras else (), " ".join(map(_bare, extras)))
    npmrc = "".join(f"{key}={_bare(url)}\n" for key, url in {"registry": default, **scoped}.items())
    return Registries(reachable, environment, npmrc)


def _python_indexes() -> list[httpx2.URL]:
    """The main index, then the others. The environment comes before files, and a user's files before the system's."""
    config = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config")
    names = [os.environ.get("PIP_CONFIG_FILE"), config / "pip/pip.conf", "~/.pip/pip.conf", "/etc/pip.conf"]
    mains = [os.environ.get(name, "") for name in ("PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL")]
    extras = [os.environ.get(name, "") for name in ("PIP_EXTRA_INDEX_URL", "UV_INDEX", "UV_EXTRA_INDEX_URL")]
    for name in filter(None, [*names, "/etc/xdg/pip/pip.conf"]):
        with _reading(name) as text:
            (pip := configparser.ConfigParser(interpolation=None, strict=False)).read_string(text)
            for section in filter(pip.has_section, ("install", "global")):
                options = {key.replace("_", "-"): value for key, value in pip.items(section)}
                mains.append(options.get("index-url", ""))
                extras.append(options.get("extra-index-url", ""))
    for name in filter(None, [os.environ.get("UV_CONFIG_FILE"), config / "uv/uv.toml", "/etc/uv/uv.toml"]):
        with _reading(name) as text:
            uv = tomllib.loads(text)
            mains.append(str(uv.get("index-url", "")))
            for each in uv.get("index", []):
                (mains if each.get("default") else extras).append(str(each.get("url", "")))
    main = next(filter(None, map(_parse, mains)), httpx2.URL(_PYPI))
    unnamed = (re.sub(r"^[\w-]+=", "", each) for each in " ".join(extras).split())  # uv allows NAME=URL
    return list(dict.fromkeys([main, *filter(None, map(_parse, unnamed))]))


def _npm_settings() -> dict[str, str]:
    variables = {name.lower(): value for name, value in os.environ.items()}
    found = {"registry": value} if (value := variables.get("npm_config_registry")) else {}
    for name in (
        variables.get("npm_config_userconfig", "~/.npmrc"),
        "/usr/local/etc/npmrc",
        "/usr/etc/npmrc",
        "/etc/npmrc",
    ):
        with _reading(name) as text:
            filled = re.sub(r"\$\{(\w+)\}", lambda variable: os.environ.get(variable[1], ""), text)
            pairs = re.findall(r"""^[ \t]*([^\s=;#]+)[ \t]*=[ \t]*["']?([^\s"']+)""", filled, re.MULTILINE)
            found = dict(pairs) | found
    return found


@contextlib.contextmanager
def _reading(name: str | Path) -> Iterator[str]:
    """A file's text. One that is missing is empty, and one that is broken is logged and passed over."""
    path, text = Path(os.path.expanduser(name)), ""  # noqa: PTH111
    with contextlib.suppress(plain_files.FileError):
        text = plain_files.read(path)
    try:
        yield text
    except (configparser.Error, tomllib.TOMLDecodeError, TypeError, AttributeError):
        log.warning("A package tool's settings cannot be read, so the sandbox does without them", file=str(path))


def _parse(text: str) -> httpx2.URL | None:
    with contextlib.suppress(httpx2.InvalidURL, ValueError):
        url = httpx2.URL(text.strip())
        return url if url.scheme in ("http", "https") and url.host else None
    return None


def _registry(url: httpx2.URL, npm: dict[str, str] | None = None) -> Registry:
    """A Python index keeps its files beside `simple/`, so the folder above that is the root."""
    path = re.sub(r"/\+?simple$", "", url.path.rstrip("/")) + "/"
    root = url.copy_with(userinfo=b"", path=path, query=None, fragment=None)
    if url.userinfo:
        return Registry(root, f"Basic {base64.b64encode(f'{url.username}:{url.password}'.encode()).decode()}")
    for key, value in sorted((npm or {}).items(), reverse=True):  # the longest prefix first
        prefix, _, name = key.rpartition(":")
        if (
            prefix.startswith("//")
            and name in ("_authToken", "_auth")
            and str(root).partition(":")[2].startswith(prefix)
        ):
            return Registry(root, f"{'Bearer' if name == '_authToken' else 'Basic'} {value}")
    return Registry(root)


def _bare(url: httpx2.URL) -> str:
    return str(url.copy_with(userinfo=b""))
