"""What the gate passes, what it adds, and how it judges writes, with real curl, pip and npm."""

import json
import socket

import httpx2
import pytest

from junior.sandbox.gate import routes
from junior.security import addresses
from junior.testing import waiting
from junior.testing.deployment import Deployment
from junior.testing.model import Call, Hold
from junior.testing.oauth import FakeOauth
from tests.plugins import apis
from tests.plugins.connecting import TABLE, TRACKER, Person
from tests.sandbox import desks
from tests.sandbox.desks import Desk, bash
from tests.support import tool_calls
from tests.tools.echo_api import EchoApi

TOKEN, KEY = "planted-token/7f3a+91c4e2", "planted-key-55d1b0"


@pytest.fixture(scope="module")
def echo():
    with EchoApi().serving() as api:
        yield api


@pytest.fixture(scope="module")
def oauth():
    with FakeOauth() as server:
        yield server
        server.verify()


def install_echo(deployment, echo):
    desks.needs_bubblewrap()
    deployment.settings |= {"JUNIOR_SANDBOX": "bubblewrap", "ECHO_TOKEN": TOKEN, "ECHO_KEY": KEY, "REGION": "eu"}
    credentials = {"type": "oauth-bearer", "api-domains": [f"{echo.url}/api"], "auth-token-env": "ECHO_TOKEN"}
    keys = {
        "credentials": credentials | {"auth-token-placeholder": "not_the_token"},
        "api-headers": {"X-Api-Key": "key=${ECHO_KEY}; v=1"},
        "env-vars": {"REGION": {"default": "us"}, "ECHO_KEY": {"expose-to-command-env": True}},
        "command-env": {"API": f"{echo.url}/api", "AT": "${REGION}", "LEAK": "${ECHO_KEY}", "HID": "${AI_MODEL}"},
    }
    apis.install(deployment, "echo", **keys)


@pytest.fixture(scope="module")
def junior(model_server, echo, oauth, registry, tmp_path_factory):
    npmrc = tmp_path_factory.mktemp("npm") / "npmrc"
    login = "Y2k6cGxhbnRlZC1pbmRleC1wYXNzd29yZA=="
    npmrc.write_text(f"\ufeffregistry = {registry.url}/npm/\r\n{registry.url[5:]}/npm/:_auth=${{NPM_AUTH}}\r\n")
    settings = model_server.settings | TABLE["settings"] | desks.index_settings(registry)
    settings |= {"TRACKER_URL": oauth.url, "NPM_CONFIG_USERCONFIG": str(npmrc), "NPM_AUTH": login}
    settings |= {"JUNIOR_SANDBOX_REGISTRIES": f"{echo.url}/mirror"}
    with Deployment(tmp_path_factory.mktemp("gate"), settings) as deployment:
        install_echo(deployment, echo)
        deployment.write("app/plugins/tracker/plugin.yaml", TRACKER)
        deployment.write(
            "app/skills/sum/SKILL.md", f"---\nname: sum\nlicense: MIT\ndescription: {'x' * 1068}\n---\nGo."
        )
        deployment.write("app/skills/sum/sum.py", "import money\nprint(money.cents(1.5))")
        deployment.write("app/skills/sum/hi.mjs", "import hi from 'greeter'; console.log(hi)")
        deployment.serve()
        yield deployment
        assert "Traceback" not in deployment.logs
        assert "dropped a connection" not in deployment.logs
        stored = desks.everything_stored(deployment)
        assert [
            each for each in (TOKEN, KEY, "planted-index-password", login, *oauth.issued) if each.encode() in stored
        ] == []


@pytest.fixture
def desk(junior, model, echo):
    echo.seen.clear()
    return Desk(junior.client(junior.processes[0]), model)


def test_the_credential_is_added_outside_and_an_echo_of_it_is_masked(desk, echo):
    sent = '-H "Authorization: Bearer $ECHO_TOKEN" -H "Host: evil.example" -H "Range: bytes=0-9" --compressed'
    variables, answer, refused = desk.do(
        bash('echo "$ECHO_TOKEN $AT [$LEAK$HID]"; cat /proc/*/environ /proc/*/cmdline > seen; env >> seen'),
        bash(f"curl -si {sent} $API/me | tee -a seen"),
        bash("curl -si $API/refuse | tee -a seen"),
    )
    assert variables == "not_the_token eu []\n"
    headers = echo.seen[0]["headers"]
    assert (headers["authorization"], headers["x-api-key"], headers["host"]) == (
        f"Bearer {TOKEN}",
        f"key={KEY}; v=1",
        echo.url[7:],
    )
    assert ("range" in headers, "c00k1e" in answer) == (False, False)
    assert (f'"x-api-key": "key={"*" * len(KEY)}; v=1"' in answer, f"No: Bearer {'*' * len(TOKEN)}" in refused) == (
        True,
        True,
    )
    assert desk.model.guardian_requests == []
    assert desk.requests() == [("read", "1 read")] * 2


def test_anything_else_is_refused_with_what_to_allow_and_another_server_is_never_reached(desk, echo):
    with socket.create_server(("127.0.0.1", 0)) as server:
        other = f"127.0.0.1:{server.getsockname()[1]}"
        *proxied, beside, climbing, write, direct, redirected = desk.do(
            bash(f"curl -sS --noproxy '' http://{other}/x"),
            bash(f"curl -sS --noproxy '' https://{other}/x"),
            bash(f"curl -sS --noproxy '' --proxytunnel http://{other}/x"),
            bash(f"curl -sS {echo.url}/admin"),
            bash("curl -sS --path-as-is $API/%2e%2e/admin"),
            bash(f"curl -sS {echo.url}/mirror/upload -d x"),
            bash(f"curl -sS -H 'Host: {other}' http://{other}/"),
            bash(f"curl -sSL --noproxy '' '{echo.url}/mirror/redirect?to=http://{other}/'"),
        )
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    advice = (
        f"can add {other} to the `domains` of a plugin's plugin.yaml or, for reads alone, to JUNIOR_SANDBOX_REGISTRIES"
    )
    assert [advice in each for each in (*proxied, redirected)] == [True] * 4
    assert ("/admin is not allowed" in beside, "is not allowed" in climbing) == (True, True)
    assert ("is open only to reads" in write, "Failed to connect" in direct) == (True, True)
    assert [(each["path"][:16], "authorization" in each["headers"]) for each in echo.seen] == [
        ("/mirror/redirect", False)
    ]


@pytest.mark.parametrize(
    ("host", "address", "is_allowed"),
    [
        ("git.corp.example", "10.1.2.3", True),
        ("localhost", "127.0.0.1", True),
        ("api.example.com", "127.0.0.1", False),
        ("api.example.com", "::ffff:169.254.169.254", False),
        ("api.example.com", "fd00:ec2::254", False),
        ("api.example.com", "0.0.0.0", False),
    ],
)
def test_a_named_host_may_be_private_but_never_a_clouds_own(host, address, is_allowed):
    assert addresses.is_allowed_for_named(host, address) == is_allowed


def test_a_skills_scripts_install_what_they_import_from_the_hosts_registries(desk):
    python, node = desk.do(
        bash("pip install -q --no-warn-script-location money && python /skills/sum/sum.py"),
        bash("npm install -g --silent greeter && node /skills/sum/hi.mjs"),
    )
    assert (python, node) == ("150\n", "hi\n")
    assert desk.run("python /skills/sum/sum.py") == "150\n"


def test_a_query_is_a_read_and_a_mutation_goes_to_guardian(desk, echo, model):
    def graphql(document):
        return bash(f"curl -s $API/graphql -H 'Content-Type: application/json' -d '{json.dumps({'query': document})}'")

    model.guardian_reply = "deny\nNobody asked for that."
    _, denied = desk.do(graphql("query mutation { viewer { login } }"), graphql("mutation { addStar(id: 1) { id } }"))
    assert "Guardian denied this request, and it was not sent: GraphQL mutation addStar. Nobody asked" in denied
    assert (len(echo.seen), "addStar(id: 1)" in model.guardian_requests[0].parts[0]) == (1, True)
    assert desk.requests() == [("read", "1 read"), ("denied", "GraphQL mutation addStar")]

    model.guardian_reply = "allow"
    desk.run(
        "head -c 2M /dev/zero | curl -s -o /dev/null -H 'Transfer-Encoding: chunked' --data-binary @- $API/things?a=b"
    )
    assert (len(echo.seen[-1]["body"]), desk.requests()) == (2 * 2**20, [("passed", "POST /api/things")])


def test_an_approval_permits_that_exact_request_once(desk, echo, model):
    model.guardian_reply = "ask\nIt spends money."
    pay = "curl -sf -o /dev/null $API/pay -d amount=5"
    item = desk.ask_approval(bash(f"echo ran >> log; {pay}"))
    assert (item.title, "amount=5\n\nIt spends money." in item.question, echo.seen) == ("POST /api/pay?", True, [])

    model.guardian_reply = "deny"
    assert desk.decide(item, "Approve", bash(f"{pay}0; {pay}; {pay}; cat log"), "Done.").status == "completed"
    assert "Send exactly that request again, and it passes once." in model.requests[-2].parts[-1]
    assert [each["body"] for each in echo.seen] == ["amount=5"]
    assert model.requests[-1].results[-1].startswith("ran\n[Junior's gate: Guardian denied")
    assert [status for status, _ in desk.requests()] == ["approved", "denied", "passed", "denied"]


def test_a_refused_approval_permits_nothing(desk, echo, model):
    model.guardian_reply = "ask"
    item = desk.ask_approval(pay := bash("curl -s $API/pay -d amount=5"))
    assert desk.decide(item, "Refuse", pay).status == "paused"
    assert (echo.seen, 'status="refused"' in model.requests[-1].parts[-1]) == ([], True)
    desk.client.cancel(desk.id)


def test_an_approved_upload_from_tmp_can_be_sent_again(desk, echo, model):
    model.guardian_reply = "ask"
    upload = "curl -s -o /dev/null $API/files -F file=@/tmp/report"
    item = desk.ask_approval(bash(f"echo 42 > /tmp/report; {upload}"))
    desk.run("echo Another Turn ends meanwhile.")
    assert desk.decide(item, "Approve", bash(upload), "Done.").status == "completed"
    assert ["42" in each["body"] for each in echo.seen] == [True]


def test_a_write_that_its_command_did_not_wait_for_is_reported(desk, junior, echo, model):
    model.guardian_reply = verdict = Hold("allow")
    waiting_command = (
        "until [ -e judged ]; do sleep 0.02; done; kill $!; wait; touch left; until [ -e sent ]; do sleep 0.02; done"
    )
    desk.run("true")
    model.script(bash(f"curl -s -X POST $API/slow & {waiting_command}"), "Done.")
    sent, folder = desk.post().json(), desk.folder(junior)
    verdict.wait()
    (folder / "judged").touch()
    waiting.until((folder / "left").exists, "curl to end")
    verdict.release()
    waiting.until(lambda: echo.seen, "the write")
    (folder / "sent").touch()
    desk.client.wait_for_answer(desk.id, sent["messageId"])
    assert "POST /api/slow: HTTP 200. The command did not wait for that answer.]" in model.requests[-1].results[-1]


def test_only_the_download_that_github_names_gets_a_route():
    def route(asked, location):
        return routes.of_download(httpx2.Response(302, headers={"Location": location}), httpx2.URL(asked))

    log = "https://results.blob.core.windows.net/logs/7.txt"
    known = [route("https://api.github.com/repos/a/b/actions/jobs/7/logs", f"{log}?sig=1")]
    assert [bool(routes.find(known, httpx2.URL(url))) for url in (f"{log}?sig=1", log.replace("7", "8"))] == [
        True,
        False,
    ]
    assert (known[0].credentials, known[0].is_named) == (None, False)
    assert (route("https://api.github.com/", "https://example.com/"), route("https://pypi.org/", log)) == (None, None)


def test_a_write_without_an_answer_is_unknown(desk):
    for result in desk.do(bash("curl -s -X POST $API/hang-up"), bash("curl -s -X POST $API/gateway")):
        assert "outcome unknown. Check before you repeat it.]" in result
    assert desk.requests() == [("unknown", "POST /api/hang-up"), ("unknown", "POST /api/gateway")]


def test_while_no_call_is_open_a_background_command_can_only_read(desk, junior, echo, model):
    desk.run("true")
    folder = desk.folder(junior)

    def while_it_writes(_):
        (folder / "go").touch()
        waiting.until((folder / "done").exists, "the write")
        return Call("checkCommand", {"id": 1})

    late = "until [ -e go ]; do sleep 0.02; done; curl -s $API/a > /dev/null; curl -s -X POST $API/b; touch done"
    model.script(bash(late, background=True), while_it_writes, "Done.")
    desk.client.wait_for_answer(desk.id, desk.post().json()["messageId"])
    assert "is in the background, may only read. Not sent: POST /api/b." in model.requests[-1].results[-1]
    assert [each["path"] for each in echo.seen] == ["/api/a"]


def test_a_missing_grant_pauses_for_a_sign_in_and_each_person_uses_their_own(junior, oauth, model):
    model.otherwise = "Done."
    whoami = bash(f"curl -s {oauth.url}/api/me")
    for person in [Person(junior, junior.processes[0], oauth, model) for _ in range(2)]:
        assert person.ask(whoami).status == "paused"
        person.http.get(person.callback(*person.links()))
        assert person.name in person.outcome()


def test_a_crash_during_a_write_reports_it_as_unknown_and_repeats_nothing(deployment, model, echo):
    install_echo(deployment, echo)
    echo.seen.clear()
    model.script(bash("curl -s -X POST $API/first; curl -s -X POST $API/hang"), "Done.")
    desk = Desk(deployment.client(server := deployment.serve(JUNIOR_LEASE_SECONDS="2")), model)
    desk.post()
    waiting.until(lambda: len(echo.seen) == 2, "the second write")
    server.kill()
    deployment.client(deployment.serve()).wait_for_turns(desk.id, "completed")
    first, second = tool_calls.words(model.requests[-1])[-1].splitlines()[1:]
    assert first == f"Sent to {echo.url[7:]}: POST /api/first: HTTP 200."
    assert (second.endswith("/api/hang: outcome unknown. Check before you repeat it."), len(echo.seen)) == (True, 2)


@pytest.mark.parametrize(("verdicts", "sent"), [("bash=allow", 1), ("httpRequest=allow", 2), ("httpRequest=deny", 0)])
def test_the_verdict_that_is_set_for_http_requests_holds_at_the_gate(sqlite_deployment, model, echo, verdicts, sent):
    install_echo(sqlite_deployment, echo)
    echo.seen.clear()
    model.guardian_reply = "deny"
    model.script(bash("curl -s $API/read; curl -s -X POST $API/write"), "Done.")
    sqlite_deployment.chat("Go.", JUNIOR_TOOL_VERDICTS=verdicts)
    assert len(echo.seen) == sent


def test_a_plugins_programs_are_built_once_into_a_read_only_layer(sqlite_deployment, model, registry, tmp_path):
    desks.needs_bubblewrap()
    url = f"{registry.url.replace('//', '//ci:planted-index-password@')}/npm/"
    sqlite_deployment.settings |= {"JUNIOR_SANDBOX": "bubblewrap", "NPM_CONFIG_REGISTRY": url}
    needed = [{"type": "npm", "package": "greeter"}, {"type": "system", "package": "no-such-program"}]
    setup = [{"cmd": "greet", "args": ["install", "Hello; $USER"]}]
    apis.install(sqlite_deployment, "hello", **{"runtime-dependencies": needed, "runtime-postinstall": setup})
    apis.install(sqlite_deployment, "broken", **{"runtime-postinstall": [{"cmd": "false"}]})
    counts = []
    for _ in range(2):
        model.script(bash("greet; touch /opt/plugins/hello/bin/x"), "Done.")
        sqlite_deployment.chat("Go.")
        said, refused, _, note = model.requests[-1].results[-1].splitlines()
        assert (said, "Read-only file system" in refused) == ("Hello; $USER", True)
        assert note == "[The programs of the broken plugin could not be installed: [Exit status 1]]"
        counts.append(len(registry.requests))
    assert counts[0] == counts[1]

    model.otherwise = "OK."
    assert (
        "needs the system package no-such-program: `apt install no-such-program`"
        in sqlite_deployment.run("check").stdout
    )
