"""What Junior sends to a token endpoint, and what it makes of the answers that real providers give."""

import asyncio
import base64
import gzip
import json
from urllib.parse import parse_qsl

import pytest
from aiohttp import web
from yarl import URL

from junior.plugins.oauth import protocol
from junior.plugins.oauth.protocol import ClientCredentials
from junior.plugins.oauth.transport import OauthError, PermanentError, TransientError
from junior.testing import loopback
from junior.text.outside_json import Payload

SECRET = "s3cret:of+the/client"
IN_FORM = ClientCredentials("junior", SECRET, uses_basic=False)
REFRESH = {"grant_type": "refresh_token", "refresh_token": "a+b/c="}


class Endpoint:
    def __init__(self):
        self.reply, self.requests = {"text": "{}"}, []
        self.app = web.Application()
        self.app.router.add_route("*", "/{path}", self.answer)

    async def answer(self, request):
        self.requests.append((request.headers, await request.text()))
        return web.Response(**self.reply)

    def refresh(self, client=IN_FORM, headers=None):
        return asyncio.run(protocol.request_tokens(f"{self.url}/token", client, headers or {}, **REFRESH))


@pytest.fixture
def endpoint():
    endpoint = Endpoint()
    with loopback.serving(endpoint.app) as endpoint.url:
        yield endpoint


def test_a_link_has_the_challenge_of_rfc_7636_and_no_parameter_twice():
    endpoint, verifier = URL("http://127.0.0.1/go?state=old&team=a+b"), "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"
    link = protocol.authorization_url(endpoint, "junior", "http://127.0.0.1/back?x=1&y=2", "new", verifier)
    assert sorted(URL(link).query.items()) == [
        ("client_id", "junior"),
        ("code_challenge", "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"),
        ("code_challenge_method", "S256"),
        ("redirect_uri", "http://127.0.0.1/back?x=1&y=2"),
        ("response_type", "code"),
        ("state", "new"),
        ("team", "a b"),
    ]


@pytest.mark.parametrize(
    ("client", "basic", "fields"),
    [
        (IN_FORM, b"", {"client_id": "junior", "client_secret": SECRET}),
        (ClientCredentials("junior", None, uses_basic=False), b"", {"client_id": "junior"}),
        (ClientCredentials("junior", SECRET, uses_basic=True), b"junior:s3cret%3Aof%2Bthe%2Fclient", {}),
        (
            ClientCredentials("junior", "word", uses_basic=True, repeats_id=True),
            b"junior:word",
            {"client_id": "junior"},
        ),
    ],
)
def test_a_client_proves_itself_in_one_way(endpoint, client, basic, fields):
    endpoint.refresh(client)
    [(headers, body)] = endpoint.requests
    assert base64.b64decode(headers.get("Authorization", "").removeprefix("Basic ")) == basic
    assert dict(parse_qsl(body, keep_blank_values=True)) == REFRESH | fields


def test_a_provider_may_take_json_and_answer_with_a_form(endpoint):
    endpoint.reply = {"text": "access_token=new&scope=repo"}
    assert endpoint.refresh(headers={"content-type": "application/json"}).fields["access_token"] == "new"
    [(headers, body)] = endpoint.requests
    assert headers.getall("Content-Type") == ["application/json"]
    assert json.loads(body) == REFRESH | {"client_id": "junior", "client_secret": SECRET}


@pytest.mark.parametrize(
    ("reply", "kind", "cause"),
    [
        ({"text": '{"error": "bad_refresh_token"}'}, PermanentError, "answered bad_refresh_token"),
        ({"status": 400, "text": json.dumps({"error": f"Bad: {SECRET}"})}, OauthError, "answered an error"),
        ({"status": 429, "text": '{"error": "invalid_grant"}'}, TransientError, "answered 429"),
        ({"status": 307, "headers": {"Location": "/elsewhere"}}, OauthError, "answered 307"),
        ({"body": gzip.compress(b" " * 2**21), "headers": {"Content-Encoding": "gzip"}}, OauthError, "sent over 1 MiB"),
        ({"body": b"plain", "headers": {"Content-Encoding": "gzip"}}, TransientError, "gave no answer (DecodingError)"),
    ],
)
def test_a_failure_is_sorted_after_one_request_and_quotes_no_prose(endpoint, reply, kind, cause):
    endpoint.reply = reply
    with pytest.raises(OauthError) as caught:
        endpoint.refresh().read(Payload)
    assert (caught.type, str(caught.value), len(endpoint.requests)) == (kind, f"127.0.0.1 {cause}", 1)


@pytest.mark.parametrize(
    ("settings", "error"),
    [
        ({"all_proxy": "socks://{}", "http_proxy": "socks4://{}"}, "ConnectError"),
        ({"all_proxy": "http://{}"}, "ConnectError"),
        ({"https_proxy": "http://{}"}, "ProxyError"),
        ({"https_proxy": "{}"}, "ProxyError"),
        ({"https_proxy": "http://{}", "no_proxy": "127.0.0.1"}, "ConnectError"),
    ],
)
def test_only_the_https_proxy_is_used(endpoint, monkeypatch, settings, error):
    """The endpoint speaks no TLS, which is a ConnectError, and opens no tunnel, which is a ProxyError."""
    for name, value in ({"https_proxy": "", "no_proxy": ""} | settings).items():
        monkeypatch.setenv(name, value.format(URL(endpoint.url).authority))
    endpoint.url = endpoint.url.replace("http", "https")
    with pytest.raises(TransientError, match=error):
        endpoint.refresh()


def test_no_proxy_is_shown_plain_http(endpoint, monkeypatch):
    proxy = Endpoint()
    with loopback.serving(proxy.app) as url:
        monkeypatch.setenv("http_proxy", url)
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.delenv("NO_PROXY", raising=False)
        endpoint.refresh()
    assert (len(endpoint.requests), proxy.requests) == (1, [])
