"""The Overview: charts of the Turns, the mailbox's depth, budgets, and failed Deliveries."""

import contextlib
import dataclasses
from collections.abc import Callable
from urllib.parse import urlencode

from litestar import Response, get, post

from junior.contract import Figures, Overview, OverviewQuery
from junior.store import access
from junior.store.budgets import raises, typed
from junior.store.conversations import redeliveries
from junior.store.db import paging
from junior.store.reports import overview
from junior_api import parameters
from junior_api.bodies import AnyRequest
from junior_api.dashboard import budgets, charts, forms
from junior_api.dashboard.forms import Form
from junior_api.html import pages, wording
from junior_api.parameters import Caller, ConversationId, Database, Page, Settings

_DELIVERIES = 10


@get("/overview")
async def show_overview(
    request: AnyRequest, database: Database, settings: Settings, caller: Caller, page: Page
) -> Response[str]:
    return await _page(request, database, settings, caller, page, Form())


@post("/overview")
async def raise_budget(request: AnyRequest, database: Database, settings: Settings, caller: Caller) -> Response[str]:
    form = await forms.read(request)
    await database.read(access.require, caller, access.Administer())
    try:
        subject = await database.read(typed.subject, form["subject"])
        asked = typed.raise_request(subject, form["budget"], form["limit"])
        await raises.apply(database, caller, asked, settings.junior_timezone)
    except forms.REFUSALS as error:
        return await _page(request, database, settings, caller, paging.Page(), form.refused(error))
    return forms.see_other(f"/overview?{urlencode({'whose': subject.id})}#budgets")


async def _page(
    request: AnyRequest, database: Database, settings: Settings, caller: Caller, page: Page, form: Form
) -> Response[str]:
    sent = request.query_params
    query = Form().parse(OverviewQuery, {"period": sent.get("period"), "source": sent.get("source")})
    page = dataclasses.replace(page, limit=_DELIVERIES)
    report = await database.read(overview.report, query, settings.junior_timezone)
    failed = await database.read(redeliveries.page, caller, page)
    whose = form["whose"] or sent.get("whose", "")
    spending = await database.read(budgets.load, caller, settings.junior_timezone, whose)
    latency = {day.day or "": {"median": day.median_seconds, "p95": day.p95_seconds} for day in report.days}
    drawn = {
        "turns": charts.bars(_by_source(report, lambda each: each.turns), wording.number),
        "failures": charts.bars(_by_source(report, lambda each: each.failed), wording.number),
        "latency": charts.lines(latency, wording.duration, min_step=0.01),
        "cost": charts.bars(_by_source(report, lambda each: each.cost_usd), wording.dollars, min_step=0.001),
    }
    return pages.show(
        request,
        "overview.html",
        form.status,
        budgets=spending,
        form=form,
        query=query,
        report=report,
        failed=failed,
        charts=drawn,
        height=charts.HEIGHT,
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
