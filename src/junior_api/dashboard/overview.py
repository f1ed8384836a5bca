"""The Overview: charts of the Turns, the mailbox's depth, and failed Deliveries."""

import contextlib
import dataclasses
from collections.abc import Callable

from litestar import Response, get, post

from junior.contract import Figures, Overview, OverviewQuery
from junior.store.conversations import redeliveries
from junior.store.reports import overview
from junior_api import parameters
from junior_api.bodies import AnyRequest
from junior_api.dashboard import charts, forms
from junior_api.dashboard.forms import Form
from junior_api.html import pages, wording
from junior_api.parameters import Caller, ConversationId, Database, Page, Settings

_DELIVERIES = 10


@get("/overview")
async def show_overview(
    request: AnyRequest, database: Database, settings: Settings, caller: Caller, page: Page
) -> Response[str]:
    sent = request.query_params
    query = Form().parse(OverviewQuery, {"period": sent.get("period"), "source": sent.get("source")})
    page = dataclasses.replace(page, limit=_DELIVERIES)
    report = await database.read(overview.report, query, settings.junior_timezone)
    failed = await database.read(redeliveries.page, caller, page)
    latency = {day.day or "": {"median": day.median_seconds, "p95": day.p95_seconds} for day in report.days}
    drawn = {
        "turns": charts.bars(_by_source(report, lambda each: each.turns), wording.number),
        "failures": charts.bars(_by_source(report, lambda each: each.failed), wording.number),
        "latency": charts.lines(latency, wording.duration, min_step=0.01),
        "cost": charts.bars(_by_source(report, lambda each: each.cost_usd), wording.dollars, min_step=0.001),
    }
    return pages.show(
        request, "overview.html", query=query, report=report, failed=failed, charts=drawn, height=charts.HEIGHT
    )


@post("/conversations/{conversationId:str}/messages/{messageId:str}/retry")
async def retry_delivery(
    request: AnyRequest, database: Database, caller: Caller, conversation_id: ConversationId
) -> Response[str]:
    message_id, form = parameters.path_id(request, "messageId"), await forms.read(request)
    with contextlib.suppress(redeliveries.NotFailed):  # an earlier click has delivered it
        await database.write(redeliveries.request, caller, conversation_id, message_id)
    if form["page"] == "conversation":
        return forms.see_other(f"/conversations/{conversation_id}#{message_id}")
    return forms.see_other("/overview#deliveries")


def _by_source(report: Overview, value: Callable[[Figures], float | None]) -> charts.Values:
    values: dict[str | None, dict[str, float | None]] = {day.day: {} for day in report.days}
    for group in report.groups:
        values[group.day][group.source or ""] = value(group)
    return {day or "": each for day, each in values.items()}
