"""Clients generated for routes of every form, such as Junior may gain, against a server that records what came."""

import json
import os
import shutil
import sys

import pytest
import yaml
from aiohttp import web

from codegen import clients
from codegen.schemas import SchemaError
from junior.testing import loopback
from tests.clients.programs import ROOT, run

ROUTES = """
/blobs/{name}:
  parameters: [{name: name, in: path, required: true, schema: {type: string}}]
  put:
    operationId: putBlob
    summary: 'Keep "a blob" \\N */'
    parameters:
      - {name: from, in: query, required: true, schema: {type: string, format: date-time}}
      - {name: tag, in: query, schema: {type: array, items: {type: string}}}
      - {name: dryRun, in: query, schema: {type: boolean}}
      - {name: If-Match, in: header, schema: {type: string}}
    requestBody: {content: {"*/*": {}}}
    responses: {"200": {content: {application/json: {schema: {type: object}}}}, "204": {}}
  get:
    operationId: getBlob
    responses: {"200": {content: {application/octet-stream: {}}}}
"""
PYTHON = """
import datetime, sys
from junior_client import Junior, models

with Junior(sys.argv[1], trust_env=False) as junior:
    since = datetime.datetime(2026, 3, 2, tzinfo=datetime.UTC)
    options = dict(from_=since, tag=["a&b", "é"], dry_run=False, if_match="7", content_type="image/png")
    assert junior.put_blob("a/b c", bytes([0, 255]), **options) is None
    print(*junior.get_blob("a/b c"))
"""
TYPESCRIPT = """
import { Junior } from "./dist/index.js";

const junior = new Junior(process.argv[2]);
const options = { from: "2026-03-02T00:00:00+00:00", tag: ["a&b", "é"], dryRun: false, ifMatch: "7" };
const result = await junior.putBlob("a/b c", new Uint8Array([0, 255]), { ...options, contentType: "image/png" });
if (result !== undefined) throw new Error(result);
console.log(new Uint8Array(await (await junior.getBlob("a/b c")).arrayBuffer()).join(" "));
"""


def document_with(routes):
    document = json.loads((ROOT / "src/junior_api/openapi.json").read_bytes())
    return json.dumps(document | {"paths": document["paths"] | yaml.safe_load(routes)})


@pytest.mark.parametrize("language", ["python", "typescript"])
def test_uploads_downloads_parameters_and_empty_answers(request, tmp_path, language):
    package = tmp_path / "clients" / language
    shutil.copytree(ROOT / "clients" / language, package, ignore=shutil.ignore_patterns("node_modules"))
    for path, source in clients.render(document_with(ROUTES), language).items():
        (tmp_path / path).write_text(source, "utf-8")
    if language == "typescript":
        run(package, request.getfixturevalue("npm_package") / "node_modules/.bin/tsc")
        command, source = ["node", "use.js"], TYPESCRIPT
    else:
        command, source = [sys.executable, "use.py"], PYTHON
    (package / command[1]).write_text(source, "utf-8")
    blobs = {}

    async def put(http):
        facts = list(http.query.items()), http.headers["If-Match"], http.content_type
        blobs[http.match_info["name"]] = await http.read(), facts
        return web.Response(status=204)

    async def get(http):
        return web.Response(body=blobs[http.match_info["name"]][0])

    app = web.Application()
    app.add_routes([web.put("/blobs/{name}", put), web.get("/blobs/{name}", get)])
    with loopback.serving(app) as url:
        assert run(package, *command, url, env=os.environ | {"PYTHONPATH": "src"}) == "0 255\n"

    query = [("from", "2026-03-02T00:00:00+00:00"), ("tag", "a&b"), ("tag", "é"), ("dryRun", "false")]
    assert blobs == {"a/b c": (b"\x00\xff", (query, "7", "image/png"))}


def test_a_route_without_a_name_is_reported():
    with pytest.raises(SchemaError, match=r"openapi.yaml: GET /blobs/\{name\} needs an operationId"):
        clients.render(document_with(ROUTES.replace("operationId: getBlob", "")), "python")
