"""Confirmation codes, which prove that a browser that is not logged in belongs to the owner of a sign-in link.

The browser is shown a code, and the owner enters it where Junior knows them: in Slack, the API, the dashboard or the
terminal. The code travels in that direction because the owner could forward, with the link, anything that they are
given. Until it is entered the provider's answer is only held, so a sign-in that ends there leaves no token anywhere.
"""

import hmac
import re
import secrets

from junior.contract import HeldCallback, SignInRecord
from junior.plugins.oauth import authorizations
from junior.security import encryption
from junior.settings import Settings
from junior.store.db import rows
from junior.store.db.session import Session
from junior.store.people import pending_authorizations

_ALPHABET = "23456789ABCDEFGHJKMNPQRSTVWXYZ"
"""No two look alike. Twelve make 58 bits, which the link's owner cannot guess in its lifetime at any rate of tries."""
_MOST_CALLBACKS = 20


def held(settings: Settings, authorization: SignInRecord) -> HeldCallback | None:
    """Raises `sealing.DecryptionError`."""
    sealed = authorization.sealed_callback
    return encryption.decrypt(settings, authorizations.PURPOSE, HeldCallback, sealed) if sealed else None


def hold(session: Session, settings: Settings, authorization: SignInRecord, callback: HeldCallback) -> None:
    rows.update(session, authorization, sealed_callback=encryption.encrypt(settings, authorizations.PURPOSE, callback))


def new(earlier: HeldCallback | None, authorization_code: str) -> HeldCallback:
    """Each answer gets a code of its own, so one that the owner saw on an earlier visit confirms nobody else's."""
    groups = ("".join(secrets.choice(_ALPHABET) for _ in range(4)) for _ in range(3))
    return HeldCallback(
        authorization_code=authorization_code,
        confirmation_code="-".join(groups),
        confirmed=False,
        seen=[*(earlier.seen if earlier else []), pending_authorizations.digest(authorization_code)],
    )


def is_spent(callback: HeldCallback, authorization_code: str) -> bool:
    """Whether that answer has come before, or too many have. So a copied callback address is of no use to the owner."""
    return pending_authorizations.digest(authorization_code) in callback.seen or len(callback.seen) >= _MOST_CALLBACKS


def matches(callback: HeldCallback, entered: str) -> bool:
    return hmac.compare_digest(_plain(callback.confirmation_code), _plain(entered))


def _plain(code: str) -> str:
    return re.sub("[^A-Z0-9]", "", code.upper())
