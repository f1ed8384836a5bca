"""Stands in for the services that an app's tools call. It gives scripted answers, each once, and refuses all else."""

import json
from collections.abc import Iterable
from urllib.parse import parse_qsl, unquote

from aiohttp import web

from junior.contract import OutsideExchange
from junior.testing import loopback
from junior.testing.scenarios import compare


class Outside(loopback.Fake):
    name = "outside service"

    def _app(self) -> web.Application:
        app = web.Application(client_max_size=64 * 2**20)
        app.router.add_route("*", "/{path:.*}", self._answer)
        return app

    def script(self, exchanges: Iterable[OutsideExchange]) -> None:
        self.unused, self.violations = list(exchanges), []

    async def _answer(self, request: web.Request) -> web.Response:
        line, body = f"{request.method} {request.raw_path}", (await request.read()).decode(errors="replace")
        # Tools run side by side, so only requests that are alike have an order.
        alike = [each for each in self.unused if _normalised(each.request) == _normalised(line)]
        exchange = next((each for each in alike if not _mismatch(each, request, body)), None)
        if exchange is None:
            cause = _mismatch(alike[0], request, body) if alike else "is unscripted"
            self.violations.append(f"The outside request {line} {cause}.")
            return web.Response(status=400, text=self.violations[-1])
        self.unused.remove(exchange)
        if exchange.reply is None or isinstance(exchange.reply, str):
            return web.Response(status=exchange.status or 200, text=exchange.reply)
        return web.json_response(exchange.reply, status=exchange.status or 200)


def _normalised(line: str) -> tuple[str, list[tuple[str, str]]]:
    start, _, query = line.partition("?")
    return unquote(start), sorted(parse_qsl(query, keep_blank_values=True))


def _mismatch(exchange: OutsideExchange, request: web.Request, body: str) -> str | None:
    for name, value in (exchange.headers or {}).items():
        if name not in request.headers or not compare.fits(value, request.headers[name]):
            return f"lacks the header {name}: {value}"
    if exchange.body is None or _body_matches(exchange.body, body):
        return None
    return f"carries {body[:500]!r}, not {json.dumps(exchange.body)}"


def _body_matches(wanted: object, body: str) -> bool:
    if isinstance(wanted, str):
        return compare.fits(wanted, body)
    try:
        return bool(json.loads(body) == wanted)
    except ValueError:
        return False
