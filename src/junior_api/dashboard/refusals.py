"""Shows an error to a browser as a page, and to a program as a problem document."""

from urllib.parse import urlencode

import structlog
from litestar import Response
from litestar.exceptions import NotFoundException

from junior_api import problems
from junior_api.auth import callers
from junior_api.bodies import AnyRequest
from junior_api.dashboard import forms
from junior_api.html import pages


def respond(request: AnyRequest, error: Exception) -> Response[str]:
    about = {
        "route": request.scope.get("path_template"),
        "conversation_id": request.scope.get("path_params", {}).get("conversationId", "")[:128],
    }
    with structlog.contextvars.bound_contextvars(**{name: value for name, value in about.items() if value}):
        return _response(request, error)


def _response(request: AnyRequest, error: Exception) -> Response[str]:
    accepted, path = request.headers.get("Accept", ""), request.scope["path"]
    is_browser = "text/html" in accepted
    if not (is_browser or (_is_dashboard(request) and "json" not in accepted)):
        return problems.respond(request, error)
    problem = problems.from_error(error)
    # An `OPEN` route that answers 401 wants a secret of its own, so logging in would not help.
    if problem.status == 401 and is_browser and request.method == "GET" and not callers.is_open(request):
        query = request.scope["query_string"].decode("latin-1")
        return forms.see_other("/login?" + urlencode({"next": f"{path}?{query}" if query else path}))
    detail = "There is no page at this address." if isinstance(error, NotFoundException) else problem.detail
    page = pages.show(request, "refusal.html", problem.status, status=problem.status, detail=detail)
    page.headers.update(problems.headers(error, problem))
    return page


def _is_dashboard(request: AnyRequest) -> bool:
    handler = request.scope.get("route_handler")
    return bool(handler and handler.opt.get("dashboard"))
