"""The routes for an outside scheduler, which take `CRON_SECRET` in place of a token."""

import hmac

from litestar import route

from junior.contract import RetentionReport
from junior.sandbox.workspaces import upkeep
from junior.store.retention import expiry
from junior_api.auth import callers
from junior_api.bodies import AnyRequest
from junior_api.parameters import Database, Settings
from junior_api.problems import Refusal


@route("/api/internal/retention", http_method=["GET", "POST"], status_code=200, opt=callers.OPEN)
async def run_retention(request: AnyRequest, database: Database, settings: Settings) -> RetentionReport:
    scheme, _, secret = request.headers.get("Authorization", "").encode("latin-1").partition(b" ")
    expected = (settings.cron_secret or "").encode(errors="surrogateescape")
    if not (expected and scheme.lower() == b"bearer" and hmac.compare_digest(secret.strip(), expected)):
        raise Refusal("unauthenticated", "Set CRON_SECRET, and send it as `Authorization: Bearer SECRET`.")
    report = await expiry.run(database)
    await upkeep.finish_purges(database, settings)
    return report
