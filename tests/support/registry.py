"""A read-only package registry on loopback: a PEP 503 index under `/simple/`, and npm's under `/npm/`."""

import base64
import hashlib
import io
import json
import re
import tarfile
import zipfile
from dataclasses import dataclass

from aiohttp import web

from junior.testing import loopback


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    authorization: str | None
    status: int


class Registry(loopback.Fake):
    """With `credentials`, a pair of user and password, every request needs them as Basic credentials."""

    name = "registry"

    def __init__(self, credentials=None):
        self.requests, self.violations = [], []
        self._authorization = credentials and f"Basic {_base64(':'.join(credentials).encode())}"
        self._wheels, self._npm_versions, self._files = {}, {}, {}

    def add_wheel(self, name, files, version="1.0.0"):
        project = re.sub(r"[-_.]+", "-", name).lower()
        stem = f"{project.replace('-', '_')}-{version}"
        filename = f"{stem}-py3-none-any.whl"
        self._files[filename] = wheel(name, version, f"{stem}.dist-info", files)
        self._wheels.setdefault(project, []).append(filename)

    def add_npm(self, name, files, bin=None, version="1.0.0"):
        manifest = {"name": name, "version": version} | ({"bin": bin} if bin else {})
        self._files[_tarball_path(manifest)] = _tarball({"package.json": json.dumps(manifest), **files})
        self._npm_versions.setdefault(name, {})[version] = manifest

    def _app(self):
        app = web.Application(middlewares=[self._admit])
        app.router.add_get("/simple/", self._index)
        app.router.add_get("/simple/{project}/", self._project)
        app.router.add_get(r"/simple/{project}/{file:[^/]+\.whl}", self._file)
        app.router.add_get(r"/npm/{file:.+/-/[^/]+\.tgz}", self._file)
        app.router.add_get("/npm/{name:.+}", self._packument)
        return app

    @web.middleware
    async def _admit(self, request, handler):
        authorization = request.headers.get("Authorization")
        if request.method not in {"GET", "HEAD"}:
            self.violations.append(f"{request.method} {request.path}")
            response = web.Response(status=405, headers={"Allow": "GET, HEAD"})
        elif self._authorization and authorization != self._authorization:
            response = web.Response(status=401, headers={"WWW-Authenticate": 'Basic realm="registry"'})
        else:
            try:
                response = await handler(request)
            except web.HTTPNotFound:
                response = web.json_response({"error": "Not found"}, status=404)
        self.requests.append(Request(request.method, request.path, authorization, response.status))
        return response

    async def _index(self, _):
        return _links({project: f"{project}/" for project in self._wheels})

    async def _project(self, request):
        names = _found(self._wheels, request.match_info["project"])
        return _links({name: f"{name}#sha256={hashlib.sha256(self._files[name]).hexdigest()}" for name in names})

    async def _file(self, request):
        return web.Response(body=_found(self._files, request.match_info["file"]))

    async def _packument(self, request):
        name, versions = request.match_info["name"], {}
        for version, manifest in _found(self._npm_versions, name).items():
            path = _tarball_path(manifest)
            integrity = f"sha512-{_base64(hashlib.sha512(self._files[path]).digest())}"
            dist = {"tarball": f"http://{request.host}/npm/{path}", "integrity": integrity}
            versions[version] = manifest | {"dist": dist}
        return web.json_response({"name": name, "dist-tags": {"latest": list(versions)[-1]}, "versions": versions})


def _found(table, key):
    if key not in table:
        raise web.HTTPNotFound
    return table[key]


def _links(targets):
    anchors = "".join(f'<a href="{target}">{text}</a>\n' for text, target in targets.items())
    return web.Response(text=f"<!DOCTYPE html>\n<html><body>\n{anchors}</body></html>", content_type="text/html")


def wheel(name, version, info, files):
    files = files | {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nGenerator: tests\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    buffer, record = io.BytesIO(), ""
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, source in files.items():
            archive.writestr(path, source)
            digest = base64.urlsafe_b64encode(hashlib.sha256(source.encode()).digest()).decode().rstrip("=")
            record += f"{path},sha256={digest},{len(source.encode())}\n"
        archive.writestr(f"{info}/RECORD", f"{record}{info}/RECORD,,\n")
    return buffer.getvalue()


def _tarball_path(manifest):
    return f"{manifest['name']}/-/{manifest['name'].rpartition('/')[2]}-{manifest['version']}.tgz"


def _tarball(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for path, source in files.items():
            member = tarfile.TarInfo(f"package/{path}")
            member.size = len(source.encode())
            archive.addfile(member, io.BytesIO(source.encode()))
    return buffer.getvalue()


def _base64(raw):
    return base64.b64encode(raw).decode()
