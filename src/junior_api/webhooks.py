"""The routes that take signed input from providers."""

import contextlib
import json

from litestar import post
from slack_sdk.signature import SignatureVerifier

from junior.contract.base import storable
from junior.slack import events, intake
from junior_api import bodies, signin
from junior_api.bodies import AnyRequest
from junior_api.parameters import Database, Settings
from junior_api.problems import Refusal


@post("/api/webhooks/slack", status_code=200, opt=signin.OPEN)
async def receive_slack(request: AnyRequest, database: Database, settings: Settings) -> dict[str, str]:
    body = await request.body()
    _require_slack_signature(request, body, settings.slack_signing_secret)
    if request.content_type[0] == "application/x-www-form-urlencoded":
        return {}
    with bodies.explained():
        callback = events.Callback.model_validate(json.loads(body))
    if callback.type == "url_verification":
        return {"challenge": storable(callback.challenge or "")}
    await intake.receive(database, callback)
    return {}


def _require_slack_signature(request: AnyRequest, body: bytes, secret: str | None) -> None:
    if not secret:
        raise Refusal("bad_signature", "This webhook is off: SLACK_SIGNING_SECRET is not set.")
    with contextlib.suppress(ValueError, TypeError, OverflowError):  # from a header or a body that Slack never sent
        if SignatureVerifier(secret).is_valid_request(body, dict(request.headers)):
            return
    raise Refusal("bad_signature", "The signature is wrong, or more than five minutes old.")


ROUTES = [receive_slack]
