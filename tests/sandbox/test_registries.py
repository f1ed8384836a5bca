"""Which registries the gate finds on the host, and that pip and npm trust its certificate."""

import pytest
from aiohttp import web
from yarl import URL

from junior.sandbox.gate import registries
from junior.settings import Settings
from junior.testing import loopback
from tests.sandbox import desks
from tests.sandbox.desks import bash
from tests.support.tls_proxy import TlsProxy

MIRROR = "https://mirror.example/repository/pypi"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pip/pip.conf", f"[global]\nindex-url = {MIRROR}/simple\n"),
        ("pip/pip.conf", f"\ufeff[global]\r\n\r\nINDEX_URL: {MIRROR}/simple/\r\nextra-index-url = file:///wheels\r\n"),
        ("uv/uv.toml", f'[[index]]\nurl = "{MIRROR}/simple"\ndefault = true\n'),
    ],
)
def test_the_hosts_own_index_replaces_the_public_one(monkeypatch, tmp_path, name, text):
    (tmp_path / name).parent.mkdir()
    (tmp_path / name).write_bytes(text.encode())
    for variable in ("PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_CONFIG_FILE", "UV_CONFIG_FILE"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    found = registries.find(Settings())
    roots = [str(each.root) for each in found.reachable]
    assert (roots[0], "https://pypi.org/" in roots) == (f"{MIRROR}/", False)
    assert found.environment["UV_DEFAULT_INDEX"].rstrip("/") == f"{MIRROR}/simple"


def test_pip_and_npm_install_over_https(sqlite_deployment, model, registry, tmp_path):
    desks.needs_bubblewrap()
    proxy, app = TlsProxy(["mirror.example"], tmp_path), web.Application()

    async def proxying(_):
        async with proxy.serving(lambda: URL(registry.url).port):
            yield

    app.cleanup_ctx.append(proxying)
    mirror = "https://ci:planted-index-password@mirror.example"
    model.script(
        bash("pip install -q money && npm view greeter version && python -c 'import money; print(1)'"), "Done."
    )
    with loopback.serving(app):
        settings = {"PIP_INDEX_URL": f"{mirror}/simple", "NPM_CONFIG_REGISTRY": f"{mirror}/npm/"}
        sqlite_deployment.chat("Go.", HTTPS_PROXY=proxy.url, SSL_CERT_FILE=str(proxy.authority), **settings)
    assert (model.requests[-1].results[-1], proxy.refused) == ("1.0.0\n1\n", [])
