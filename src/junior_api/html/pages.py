"""Renders the HTML pages. Templates escape every value, and a page loads only Junior's own files."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from litestar import MediaType, Response

from junior import locations, sources
from junior.automations.tasks import schedules
from junior.review import approvals
from junior.store.budgets import report
from junior.store.budgets import wording as budget_wording
from junior.store.conversations import review_items
from junior_api.auth import browsers
from junior_api.bodies import AnyRequest
from junior_api.html import assets, markdown, wording

# Browsers hold a form's redirect to `form-action` too, so a page reaches another site only by a link.
_POLICY = (
    "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

_TEMPLATES = Environment(
    loader=PackageLoader("junior_api"), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_TEMPLATES.globals["asset"] = assets.url
_TEMPLATES.globals["has_login"] = lambda request: bool(browsers.cookie(request, browsers.LOGIN))
_TEMPLATES.globals.update(
    locations=locations, sources=sources, source_names=wording.SOURCES, in_words=schedules.describe
)
_TEMPLATES.globals["AGENT_SAID"] = approvals.AGENT_SAID
_TEMPLATES.globals.update(budget_words=budget_wording, budget_percent=report.percent)
_TEMPLATES.tests["granted"] = approvals.is_granted
_TEMPLATES.filters.update(
    markdown=markdown.blocks,
    prose=markdown.inline,
    dollars=wording.dollars,
    duration=wording.duration,
    instant=wording.instant,
    kind=review_items.kind,
    asked_by=review_items.asked_by,
    waits_for=review_items.waits_for,
    verdict=approvals.verdict,
    number=wording.number,
    person=wording.person,
    source=wording.source,
    titled=wording.title,
    utc=wording.utc,
)


def show(request: AnyRequest, template: str, status: int = 200, /, **values: object) -> Response[str]:
    """Render a dashboard page. The template also gets `request`, and the caller as `reader` (Jinja owns `caller`)."""
    common = {"request": request, "reader": request.state.get("caller")}
    return reply(render(template, **(common | values)), status)


def render(template: str, /, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values)


def reply(html: str, status: int = 200) -> Response[str]:
    return Response(html, status_code=status, media_type=MediaType.HTML, headers=_HEADERS)
