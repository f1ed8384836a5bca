"""Answers OPTIONS. Litestar's own answer names only the first method that was registered for a path."""

from litestar import Response

from junior_api.bodies import AnyRequest


def allowed(request: AnyRequest) -> Response[None]:
    route = next(route for route in request.app.routes if route.path_format == request.scope["path_template"])
    return Response(None, status_code=204, headers={"Allow": ", ".join(sorted(route.methods))})
