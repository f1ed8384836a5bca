"""A strict OpenID Connect provider. It signs with another library than the one that Junior checks with."""

import base64
import hashlib
import json
import secrets
import time
from contextlib import ExitStack
from urllib.parse import unquote_plus

import jwt
from aiohttp import web
from cryptography.hazmat.primitives.asymmetric import rsa
from yarl import URL

from junior.testing import loopback

CLIENT_ID, CLIENT_SECRET = "junior-dashboard", "s3cret:of+the/client"


class FakeOidc:
    def __init__(self):
        self.key, self.strange_key = (rsa.generate_private_key(65537, 2048) for _ in range(2))
        self.callbacks = []
        self._stack = ExitStack()
        self.reset()

    def __enter__(self):
        app = web.Application()
        app.router.add_get("/.well-known/openid-configuration", self._describe)
        app.router.add_get("/authorize", self._authorize)
        app.router.add_post("/token", self._token)
        app.router.add_get("/keys", self._keys)
        app.router.add_get("/me", self._me)
        self.url = self._stack.enter_context(loopback.serving(app))
        return self

    def __exit__(self, *_):
        self._stack.close()

    @property
    def settings(self):
        return {
            "JUNIOR_OIDC_ISSUER": self.url,
            "JUNIOR_OIDC_CLIENT_ID": CLIENT_ID,
            "JUNIOR_OIDC_CLIENT_SECRET": CLIENT_SECRET,
        }

    def reset(self):
        self.person = {"sub": "248289761001", "email": "Sam@Example.com", "email_verified": True, "name": "Sam Ito"}
        """None refuses."""
        self.claims = {}
        """What the ID token says in place of the truth. None leaves a claim out."""
        self.metadata = {}
        self.signing = (self.key, "RS256")
        self.method = "client_secret_basic"
        self.faults = []
        self._codes, self._access_token = {}, None

    def become_okta(self):
        """As Okta's "OpenID Connect & OAuth 2.0 API" has it: a thin ID token, and a response mode of its own.

        The person is one whom an admin or a directory made, and who never verified their address.
        """
        self.metadata = {"response_modes_supported": ["query", "fragment", "form_post", "okta_post_message"]}
        self.person |= {"sub": "00uid4BxXw6I6TV4m0g3", "email_verified": False}
        self.claims = {"ver": 1, "jti": f"ID.{secrets.token_urlsafe()}", "amr": ["pwd"], "email_verified": None}

    async def _describe(self, _):
        paths = {"authorization_endpoint": "authorize", "token_endpoint": "token", "jwks_uri": "keys"}
        facts = {name: f"{self.url}/{path}" for name, path in (paths | {"userinfo_endpoint": "me"}).items()}
        facts |= {"issuer": self.url, "token_endpoint_auth_methods_supported": [self.method]}
        return web.json_response(facts | self.metadata)

    async def _keys(self, _):
        key = jwt.algorithms.RSAAlgorithm.to_jwk(self.key.public_key(), as_dict=True)
        extras = {"x5t": "one", "issuer": self.url}  # as Entra's have, which also name no algorithm
        return web.json_response({"keys": [key | {"kid": "one", "use": "sig"} | extras]})

    async def _authorize(self, request):
        asked = dict(request.query)
        self._demand(asked.get("client_id") == CLIENT_ID, "the client is unknown")
        self._demand(asked.get("redirect_uri") in self.callbacks, "the redirect_uri is not registered")
        self._demand(asked.get("response_type") == "code", "it gives only codes")
        self._demand({"openid", "email"} <= set(asked.get("scope", "").split()), "a scope is missing")
        self._demand(asked.get("state") and asked.get("nonce"), "it needs a state and a nonce")
        self._demand(asked.get("code_challenge_method") == "S256", "it needs PKCE")
        answer = {"code": secrets.token_urlsafe()} if self.person else {"error": "access_denied"}
        self._codes[answer.get("code")] = asked
        raise web.HTTPFound(URL(asked["redirect_uri"]).update_query(**answer, state=asked["state"]))

    async def _token(self, request):
        form = await request.post()
        basic = base64.b64decode(request.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        proofs = {
            "client_secret_basic": [unquote_plus(part) for part in basic.split(":") if part],
            "client_secret_post": [form.get("client_id"), form["client_secret"]] if "client_secret" in form else [],
        }
        self._demand(proofs.pop(self.method) == [CLIENT_ID, CLIENT_SECRET], "the client is not proved")
        self._demand(not any(proofs.values()), "the client proves itself in two ways")
        self._demand(form.get("grant_type") == "authorization_code", "it takes only codes")
        self._demand(asked := self._codes.pop(form.get("code"), None), "the code is unknown, or was used before")
        self._demand(form.get("redirect_uri") == asked["redirect_uri"], "the redirect_uri differs")
        verifier = form.get("code_verifier", "")
        proof = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")
        self._demand(43 <= len(verifier) <= 128 and proof == asked["code_challenge"], "the verifier does not fit")
        self._demand(verifier not in asked.values(), "the verifier was in the link")
        now, self._access_token = int(time.time()), secrets.token_urlsafe()
        truth = {"iss": self.url, "aud": CLIENT_ID, "iat": now, "exp": now + 300, "nonce": asked["nonce"]}
        claims = {name: value for name, value in (truth | self.person | self.claims).items() if value is not None}
        id_token = jwt.encode(claims, *self.signing, headers={"kid": "one"})
        return web.json_response({"token_type": "Bearer", "access_token": self._access_token, "id_token": id_token})

    async def _me(self, request):
        self._demand(request.headers.get("Authorization") == f"Bearer {self._access_token}", "the token is unknown")
        return web.json_response(self.person)

    def _demand(self, holds, fault):
        if not holds:
            self.faults.append(fault)
            raise web.HTTPBadRequest(text=json.dumps({"error": "invalid_request"}), content_type="application/json")
