"""Serves the static files. Each URL holds a hash of the content, so a browser can cache a file until it changes."""

import hashlib
from importlib import resources
from pathlib import PurePath

from litestar import Response, get

from junior_api.auth import callers
from junior_api.bodies import AnyRequest
from junior_api.problems import Refusal

_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FILES = {
    file.name: file.read_bytes()
    for file in (resources.files("junior_api") / "static").iterdir()
    if PurePath(file.name).suffix in _TYPES
}
_HASHES = {name: hashlib.sha256(content).hexdigest()[:12] for name, content in _FILES.items()}


def url(name: str) -> str:
    return f"/static/{name}?v={_HASHES[name]}"


@get("/static/{name:str}", opt=callers.OPEN)
async def get_static_file(request: AnyRequest) -> Response[bytes]:
    name = request.path_params["name"]
    if name not in _FILES:
        raise Refusal("not_found", "There is no such file.")
    # During an upgrade, an old server may be asked for a new file. What it answers must not be kept under that hash.
    is_current = request.query_params.get("v") == _HASHES[name]
    headers = {
        "Cache-Control": "public, max-age=31536000, immutable" if is_current else "no-cache",
        "X-Content-Type-Options": "nosniff",
    }
    return Response(_FILES[name], media_type=_TYPES[PurePath(name).suffix], headers=headers)
