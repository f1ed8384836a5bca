"""The routes that describe the API: the OpenAPI document, and the page made from it."""

import functools
import json
from importlib import resources

from litestar import MediaType, Response, get

from junior_api.auth import callers
from junior_api.html import pages

_DOCUMENT = (resources.files("junior_api") / "openapi.json").read_bytes()


@get("/openapi.json", opt=callers.OPEN)
async def get_open_api() -> Response[bytes]:
    return Response(_DOCUMENT, media_type=MediaType.JSON)


@get("/docs", opt=callers.OPEN, sync_to_thread=True)
def get_docs() -> Response[str]:
    return pages.reply(_page())


@functools.cache
def _page() -> str:
    document = json.loads(_DOCUMENT)

    def resolved(node: dict[str, object]) -> dict[str, object]:
        """Follow a `$ref`. Keywords beside the reference override those of its target."""
        if "$ref" not in node:
            return node
        _, _, section, name = str(node["$ref"]).split("/")
        return {**document["components"][section][name], **node}

    groups: dict[str, list[object]] = {}
    for path, item in document["paths"].items():
        shared = item.pop("parameters", [])
        for method, operation in item.items():
            parameters = [resolved(each) for each in shared + operation.get("parameters", [])]
            route = {"method": method, "path": path, "parameters": parameters}
            groups.setdefault(operation["tags"][0], []).append({"security": document["security"]} | operation | route)
    pretty = functools.partial(json.dumps, indent=2, ensure_ascii=False)
    return pages.render("reference.html", document=document, groups=groups, resolved=resolved, pretty=pretty)
