"""Confirmation codes, which prove that a browser that is not logged in belongs to the owner of a link.

The browser is shown a code, and the owner enters it where Junior knows them: in Slack, the API, the dashboard or the
terminal. The code travels in that direction because the owner could forward, with the link, anything that they are
given. Until the code is entered the callback is only held, so an abandoned authorization leaves no token anywhere.
"""

import hmac
import re
import secrets

from junior.contract import HeldCallback, SignInRecord
from junior.plugins.oauth import authorizations
from junior.security import encryption
from junior.settings import Settings
from junior.store.db import Session, rows
from junior.store.people import pending_authorizations

_ALPHABET = "23456789ABCDEFGHJKMNPQRSTVWXYZ"
"""No two characters look alike. Twelve make 58 bits, which the link's owner cannot guess before the link expires."""
_MAX_CALLBACKS = 20


def held(settings: Settings, pending: SignInRecord) -> HeldCallback | None:
    """The callback that waits for its confirmation code. Raises `encryption.DecryptionError`."""
    encrypted = pending.sealed_callback
    return encryption.decrypt(settings, authorizations.PURPOSE, HeldCallback, encrypted) if encrypted else None


def hold(session: Session, settings: Settings, pending: SignInRecord, callback: HeldCallback) -> None:
    rows.update(session, pending, sealed_callback=encryption.encrypt(settings, authorizations.PURPOSE, callback))


def new(earlier: HeldCallback | None, authorization_code: str) -> HeldCallback:
    """A callback with a new confirmation code, so that a code from an earlier visit confirms nobody else's."""
    groups = ("".join(secrets.choice(_ALPHABET) for _ in range(4)) for _ in range(3))
    return HeldCallback(
        authorization_code=authorization_code,
        confirmation_code="-".join(groups),
        confirmed=False,
        seen=[*(earlier.seen if earlier else []), pending_authorizations.digest(authorization_code)],
    )


def is_spent(callback: HeldCallback, authorization_code: str) -> bool:
    """Whether that code has come before, or too many have. So a copied callback URL is of no use to the owner."""
    return pending_authorizations.digest(authorization_code) in callback.seen or len(callback.seen) >= _MAX_CALLBACKS


def matches(callback: HeldCallback, entered: str) -> bool:
    return hmac.compare_digest(_normalized(callback.confirmation_code), _normalized(entered))


def _normalized(code: str) -> str:
    return re.sub("[^A-Z0-9]", "", code.upper())
