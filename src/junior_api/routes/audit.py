"""The routes by which admins read and download the audit log."""

from litestar import get
from litestar.response import Stream

from junior.contract import AuditFilter, AuditPage
from junior.store.db import paging
from junior.store.reports import audit_log
from junior_api import parameters
from junior_api.auth import callers
from junior_api.bodies import AnyRequest
from junior_api.parameters import Caller, Database, Page

_DOWNLOAD = {
    "Content-Disposition": 'attachment; filename="junior-audit.jsonl"',
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


@get("/api/audit")
async def list_audit_entries(request: AnyRequest, database: Database, caller: Caller, page: Page) -> AuditPage:
    return await database.read(audit_log.page, caller, page, parameters.query(request, AuditFilter, besides=vars(page)))


@get("/api/audit/export")
async def export_audit_entries(request: AnyRequest, database: Database) -> Stream:
    wanted = parameters.query(request, AuditFilter)

    async def read(page: paging.Page) -> AuditPage:
        """Authenticate again for each page, since a download may outlast its reader's rights."""
        return await database.read(
            lambda session: audit_log.page(session, callers.identify(session, request), page, wanted)
        )

    lines = audit_log.export(await read(audit_log.EXPORT_START), read)
    return Stream(lines, media_type="application/jsonl", headers=_DOWNLOAD)
