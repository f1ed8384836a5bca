"""The fake GitHub's one App: its credentials, what it may do, and the tokens that it was given."""

import functools
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from joserfc import jwt
from joserfc.errors import JoseError
from joserfc.jwk import RSAKey

from junior.testing.github.faults import Refusal, Violation

SLUG, APP_ID, INSTALLATION_ID = "junior", 31337, 777
CLIENT_ID, CLIENT_SECRET = "Iv23lifake0client0id", "fake-github-client-secret-4d81b7"
WEBHOOK_SECRET = "fake-github-7c1e5a"

EVENTS = {
    "check_run": "checks",
    "check_suite": "checks",
    "create": "contents",
    "delete": "contents",
    "deployment": "deployments",
    "deployment_status": "deployments",
    "discussion": "discussions",
    "discussion_comment": "discussions",
    "issue_comment": "issues",
    "issues": "issues",
    "label": "metadata",
    "member": "members",
    "membership": "members",
    "organization": "members",
    "public": "metadata",
    "pull_request": "pull_requests",
    "pull_request_review": "pull_requests",
    "pull_request_review_comment": "pull_requests",
    "pull_request_review_thread": "pull_requests",
    "push": "contents",
    "release": "contents",
    "repository": "metadata",
    "status": "statuses",
    "workflow_job": "actions",
    "workflow_run": "actions",
}
"""The events that an App here can subscribe to, and the permission that each needs."""

LEVELS = dict.fromkeys([*EVENTS.values(), "administration"], ("read", "write")) | {
    "metadata": ("read",),
    "workflows": ("write",),
}
"""The permissions that are known here, and the levels that each has."""

_PERMISSIONS = dict.fromkeys(["metadata", "checks", "actions"], "read") | dict.fromkeys(
    ["issues", "pull_requests", "contents"], "write"
)
_MAX_JWT_SECONDS = 600
_MAKING_KEY = threading.Lock()


@dataclass
class App:
    permissions: dict[str, str] = field(default_factory=lambda: dict(_PERMISSIONS))
    events: list[str] = field(default_factory=lambda: [name for name in EVENTS if EVENTS[name] in _PERMISSIONS])
    """A webhook is sent only for these."""
    callback_urls: list[str] = field(default_factory=list)
    """Where OAuth may return to. While this is empty, anywhere."""


@dataclass
class Token:
    """An installation's access token."""

    installation: int
    permissions: dict[str, str]
    repository_ids: list[int] | None
    """None for all that the installation has."""
    expires_at: float


def grants(permissions: Mapping[str, str], name: str, level: str) -> bool:
    return permissions.get(name) in (level, "write") or (name, level) == ("metadata", "read")


def _key() -> rsa.RSAPrivateKey:
    with _MAKING_KEY:  # or two threads that ask at once would each get their own
        return _make_key()


@functools.cache
def _make_key() -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(65537, 2048)


def private_key() -> str:
    """The App's key, in PKCS #1 as GitHub hands it out."""
    form = serialization.PrivateFormat.TraditionalOpenSSL
    return _key().private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()).decode()


def check_jwt(scheme: str, token: str) -> None:
    """Raise unless this is the App's own, current JSON web token."""
    try:
        claims = jwt.decode(token, RSAKey.import_key(_key().public_key()), ["RS256"]).claims
    except (JoseError, ValueError):
        raise Refusal(401, "A JSON web token could not be decoded") from None
    if str(claims.get("iss")) not in (str(APP_ID), CLIENT_ID):
        raise Refusal(401, "A JSON web token could not be decoded")
    issued, expires, now = claims.get("iat"), claims.get("exp"), time.time()
    if scheme.lower() != "bearer" or not isinstance(issued, int) or not isinstance(expires, int):
        raise Violation(401, "A JSON web token goes as a bearer's, with whole numbers for 'iat' and 'exp'")
    if not issued <= now < expires <= now + _MAX_JWT_SECONDS:
        raise Violation(401, f"The JSON web token is out of time: {claims}")
