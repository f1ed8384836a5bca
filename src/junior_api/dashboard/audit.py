"""The audit log, with its filters."""

import contextlib
import json
from datetime import date, datetime, time
from typing import get_args
from zoneinfo import ZoneInfo

from litestar import Response, get

from junior.contract import AuditAction, AuditFilter, AuditVerdict, wire
from junior.store import access
from junior.store.reports import audit_log
from junior_api.bodies import AnyRequest
from junior_api.dashboard import forms
from junior_api.html import pages
from junior_api.parameters import Caller, Database, Page, Settings

_CHOICES = {"actions": get_args(AuditAction.__value__), "verdicts": get_args(AuditVerdict.__value__)}


@get("/audit")
async def show_audit_log(
    request: AnyRequest, database: Database, settings: Settings, caller: Caller, page: Page
) -> Response[str]:
    await database.read(access.require, caller, access.Administer())
    form, timezone = forms.from_query(request, besides=vars(page)), settings.junior_timezone
    times = {name: _start_of_day(form[name], timezone) for name in ("since", "until")}
    try:
        wanted = form.parse(AuditFilter, {name: form[name] for name in form.typed} | times)
        found = await database.read(audit_log.page, caller, page, wanted)
    except forms.REFUSALS as error:
        form = form.refused(error)
        return pages.show(request, "audit.html", form.status, form=form, timezone=timezone, **_CHOICES)
    query = json.loads(wire.dumps(wanted))
    return pages.show(request, "audit.html", form=form, timezone=timezone, found=found, query=query, **_CHOICES)


def _start_of_day(typed: str, timezone: str) -> str:
    """A date as the time at which it begins. Anything else is left for the schema to judge."""
    with contextlib.suppress(ValueError):
        return datetime.combine(date.fromisoformat(typed), time(), ZoneInfo(timezone)).isoformat()
    return typed
