"""Logs, metrics, spans and readiness, as an operator meets them."""

import contextlib
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import httpx2
import psutil
import pytest
from aiohttp import web
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from junior.store.people import tokens
from junior.testing import loopback, waiting
from junior.testing.deployment import Deployment
from junior.testing.model import Call, Error, Say

PRIVATE = "zanzibar"
SECRET = "open-sesame"
TOOLS = '''
import asyncio
import logging
from junior import tool

@tool(read_only=True)
async def look(place: str) -> str:
    """Look it up."""
    try:
        int(place)
    except ValueError:
        logging.getLogger("ours").exception("No number")
    asyncio.get_running_loop().create_future().set_exception(ValueError(place))
    return place
'''


@pytest.fixture(scope="module")
def collector():
    """An OTLP collector, which keeps each request."""
    received = []

    async def take(request):
        if (request.content_type, request.headers.get("X-Team")) != ("application/x-protobuf", "shop"):
            raise web.HTTPBadRequest
        received.append(ExportTraceServiceRequest.FromString(await request.read()))
        return web.Response(content_type="application/x-protobuf")

    app = web.Application()
    app.router.add_post("/v1/traces", take)
    with loopback.serving(app) as url:
        settings = {"OTEL_EXPORTER_OTLP_ENDPOINT": url, "OTEL_EXPORTER_OTLP_HEADERS": "x-team=shop"}
        yield SimpleNamespace(settings=settings, received=received)


@pytest.fixture(scope="module")
def day(model_server, collector, tmp_path_factory):
    """What a server and a worker told of two Turns, in which everyone said the private word."""
    model_server.reset()
    calls = [Call("look", {"place": PRIVATE}, id="c1"), Call(PRIVATE)]
    model_server.script(
        Error(503, PRIVATE), Say(PRIVATE, calls, input_tokens=30), Say(PRIVATE, input_tokens=40), Error(404, PRIVATE)
    )
    with Deployment(tmp_path_factory.mktemp("monitoring"), model_server.settings) as junior:
        junior.write("app/tools/own.py", TOOLS)
        junior.write(f"app/plugins/{SECRET}/plugin.yaml", "No plugin, so it is named in the log")
        junior.settings["SHOP_TOKEN"] = SECRET
        server = junior.serve("--no-worker")
        pat = junior.client(server)
        first = pat.send(here := pat.create(), PRIVATE)
        pat.http.get(f"/{PRIVATE}")
        pat.http.request(PRIVATE.upper(), "/health")
        with socket.create_connection(("127.0.0.1", httpx2.URL(server.url).port)) as lost:
            head = f"POST /api/tokens HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {pat.token}\r\nContent-Length: 9"
            lost.sendall(f"{head}\r\n\r\n{{".encode())
        before = waiting.until(lambda: "/api/tokens" in (got := pat.http.get("/metrics")).text and got, "its count")
        worker = junior.start("worker", "--port", "0", **collector.settings)
        url = worker.wait_for_log(r"(http://\S+)/metrics")[1]
        turns = [pat.wait_for_answer(here, first), pat.ask(here, PRIVATE)]
        worker.wait_for_log("The Turn failed")
        open_statuses = [
            httpx2.get(url + path, trust_env=False).status_code for path in ("/health", "/ready", "/metrics")
        ]
        after = pat.http.get(f"{url}/metrics")
        assert worker.terminate().returncode == 0
        model_server.verify()
        return SimpleNamespace(
            here=here,
            turns=turns,
            server_metrics=before,
            worker_metrics=after,
            open_statuses=open_statuses,
            log=server.stderr + worker.stderr,
            exports=list(collector.received),
        )


def samples(response):
    return {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in text_string_to_metric_families(response.text)
        for sample in family.samples
    }


def attributes(holder):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in holder.attributes}


def test_nothing_that_is_told_holds_content(day):
    assert PRIVATE in day.turns[1].error.detail
    told = [day.log, day.server_metrics.text, day.worker_metrics.text, *map(str, day.exports)]
    assert [text for text in told if PRIVATE in text.lower()] == []
    assert ("Left out: app/plugins/[redacted]" in day.log, SECRET in day.log) == (True, False)


def test_each_line_of_the_log_is_json_and_a_turns_lines_have_its_ids(day):
    lines = [json.loads(line) for line in day.log.splitlines()]
    assert all(list(line)[:3] == ["timestamp", "level", "event"] for line in lines)
    ours = [line for line in lines if line.get("conversation_id") == day.here]
    first, second = (turn.turn_id for turn in day.turns)
    assert [(line["level"], line["event"], line["turn_id"]) for line in ours] == [
        ("info", "A model request will be tried again", first),
        ("error", "No number", first),
        ("error", "Future exception was never retrieved", first),
        ("info", "The Turn is completed", first),
        ("warning", "The Turn failed", second),
    ]
    assert (ours[0]["cause"], ours[-1]["code"]) == ("503", "model_refused")
    assert ours[1]["exception"].endswith("int(place)\nValueError")


def test_a_server_counts_requests_by_route_and_shows_what_waits(day):
    found = samples(day.server_metrics)
    assert day.server_metrics.headers["Content-Type"] == "text/plain; version=0.0.4; charset=utf-8"
    assert {key[1:] for key in found if key[0] == "junior_http_request_seconds_count" and key[2] != "/metrics"} == {
        ("POST", "/api/tokens", "422"),
        ("POST", "/api/conversations", "201"),
        ("POST", "/api/conversations/{conversationId}/messages", "202"),
        ("GET", "none", "404"),
        ("other", "none", "405"),
    }
    assert (found["junior_waiting_inputs",], found["junior_longest_wait_seconds",] > 0) == (1, True)


def test_a_worker_serves_its_own_metrics_to_a_token(day):
    found, model = samples(day.worker_metrics), "scripted"
    assert day.open_statuses == [200, 200, 401]
    expected = {
        ("junior_run_seconds_count", "completed", "web"): 1,
        ("junior_run_seconds_count", "failed", "web"): 1,
        ("junior_model_request_seconds_count", model, "ok"): 2,
        ("junior_model_request_seconds_count", model, "error"): 2,
        ("junior_model_tokens_total", "input", model): 70,
        ("junior_model_tokens_total", "output", model): 10,
        ("junior_tool_call_seconds_count", "ok", "look"): 1,
        ("junior_tool_call_seconds_count", "error", "unknown"): 1,
        ("junior_runs_active",): 0,
        ("junior_waiting_inputs",): 0,
    }
    assert {key: found.get(key) for key in expected} == expected


def test_each_run_is_a_trace_by_the_genai_conventions(day):
    batches = [batch for export in day.exports for batch in export.resource_spans]
    assert {attributes(batch.resource)["service.name"] for batch in batches} == {"junior"}
    spans = [span for batch in batches for scope in batch.scope_spans for span in scope.spans]
    run, failed = (span for span in spans if span.name.startswith("invoke_agent") and not span.parent_span_id)
    assert attributes(run) == {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.agent.name": "Junior",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "scripted",
        "gen_ai.conversation.id": day.here,
        "junior.turn.id": day.turns[0].turn_id,
        "junior.source": "web",
        "junior.outcome": "completed",
    }
    assert (run.name, failed.status.code) == ("invoke_agent Junior", failed.status.STATUS_CODE_ERROR)
    children = sorted((s for s in spans if s.parent_span_id == run.span_id), key=lambda s: s.start_time_unix_nano)
    assert [
        (span.name, span.kind == span.SPAN_KIND_CLIENT, attributes(span).get("error.type")) for span in children
    ] == [
        ("chat scripted", True, "503"),
        ("chat scripted", True, None),
        ("execute_tool look", False, None),
        ("execute_tool unknown", False, "error"),
        ("chat scripted", True, None),
    ]
    assert (attributes(children[1])["gen_ai.usage.input_tokens"], attributes(children[2])["gen_ai.tool.call.id"]) == (
        30,
        "c1",
    )


def test_the_standard_settings_name_the_service_or_turn_spans_off(sqlite_deployment, model, collector):
    model.otherwise = "Hi"
    collector.received.clear()
    sqlite_deployment.chat("Hello", **collector.settings, OTEL_TRACES_EXPORTER="None")
    assert collector.received == []
    sqlite_deployment.chat("Hello", **collector.settings, OTEL_SERVICE_NAME="shop")
    assert attributes(collector.received[0].resource_spans[0].resource)["service.name"] == "shop"
    refused = sqlite_deployment.run("worker", **collector.settings, OTEL_EXPORTER_OTLP_PROTOCOL="grpc")
    assert (refused.returncode, "OTEL_EXPORTER_OTLP_PROTOCOL" in refused.stderr) == (1, True)


def test_a_server_is_alive_and_scraped_but_not_ready_while_its_database_is_away(own_postgres, model, tmp_path):
    with Deployment(tmp_path, model.settings, own_postgres.database()) as junior, ThreadPoolExecutor() as pool:
        server = junior.serve("--no-worker")
        scraper, revoked, other = (junior.client(server, f"{name}@example.com") for name in ("pat", "sam", "kim"))
        http = scraper.http
        assert (http.get("/ready").json(), revoked.http.get("/metrics").status_code) == ({"status": "ok"}, 200)
        junior.database.transact(lambda session: tokens.revoke(session, revoked.token))
        assert revoked.http.get("/metrics").status_code == 401

        def told(response):
            found = samples(response.raise_for_status())
            return found["junior_database_up",], found.get(("junior_waiting_inputs",))

        def check_outage():
            asked = [(http, "/ready"), (revoked.http, "/metrics"), (other.http, "/metrics"), (http, "/metrics")]
            *refused, scrape = pool.map(lambda each: each[0].get(each[1]), asked)
            assert [each.json()["code"] for each in refused] == ["database_unavailable"] * 3
            assert (http.get("/health").status_code, told(scrape)) == (200, (0, None))

        assert told(http.get("/metrics")) == (1, 0)
        with frozen(own_postgres):
            check_outage()
        own_postgres.stop()
        check_outage()
        own_postgres.start()
        waiting.until(lambda: http.get("/ready").is_success, "readiness")
        assert told(http.get("/metrics")) == (1, 0)
        assert "Traceback" not in server.stderr


@contextlib.contextmanager
def frozen(postgres):
    """It keeps every connection open, and answers none."""
    postmaster = psutil.Process(postgres.pid)
    postmaster.suspend()
    processes = postmaster.children()
    try:
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.suspend()
        yield
    finally:
        for process in [*processes, postmaster]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.resume()
