"""The fake GitHub speaks as GitHub does and refuses what it refuses, so a test that passes on it proves something."""

import base64
import hashlib
import hmac
import json
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import jwt
import pytest
from aiohttp import web

from junior.testing import loopback
from junior.testing.github import BOT, Hold, PrimaryLimit, SecondaryLimit, Status
from junior.testing.needs import needs

EXAMPLES = Path(__file__).parents[3] / "shared/data/octokit-webhooks"


def example(name):
    needs(EXAMPLES.is_dir(), f"the examples of octokit/webhooks in {EXAMPLES}")
    return json.loads((EXAMPLES / f"{name}.payload.json").read_text())


@pytest.fixture
def received(github):
    """The kind and payload of each webhook that came with a good signature."""
    got = []

    async def receive(request):
        body = await request.read()
        digest = hmac.new(github.settings["GITHUB_WEBHOOK_SECRET"].encode(), body, "sha256").hexdigest()
        if request.headers["X-Hub-Signature-256"] != f"sha256={digest}":
            return web.Response(status=401)
        got.append((request.headers["X-GitHub-Event"], json.loads(body)))
        return web.Response()

    app = web.Application()
    app.router.add_post("/", receive)
    with loopback.serving(app) as github.webhook:
        yield got
        github.settle()


@pytest.fixture
def http(github):
    with httpx2.Client(base_url=github.settings["GITHUB_API_URL"], trust_env=False, verify=False) as client:
        yield client


def as_app(github, seconds=300):
    claims = {"iss": github.settings["GITHUB_APP_ID"], "iat": int(time.time()) - 60, "exp": int(time.time()) + seconds}
    return {"Authorization": f"Bearer {jwt.encode(claims, github.settings['GITHUB_APP_PRIVATE_KEY'], 'RS256')}"}


def install(github, http, **scope):
    path = f"/app/installations/{github.settings['GITHUB_INSTALLATION_ID']}/access_tokens"
    response = http.post(path, json=scope, headers=as_app(github))
    http.headers["Authorization"] = f"Bearer {response.json().get('token')}"
    return response.status_code


@pytest.fixture
def pull(github, http):
    install(github, http)
    return github.site.add_pull(github.site.add_repository("acme/shop"))


def violation(github):
    [only] = github.violations
    github.violations.clear()
    return only


def departures(ours, real, path=""):
    """Each field of ours that GitHub's example lacks, or has with another type."""
    if isinstance(ours, dict) and isinstance(real, dict):
        missing = [f"{path}.{name}" for name in ours.keys() - real.keys()]
        return missing + [
            each for name in ours.keys() & real.keys() for each in departures(ours[name], real[name], f"{path}.{name}")
        ]
    return [] if ours is None or real is None or type(ours) is type(real) else [path]


@pytest.mark.parametrize(
    "name", ["issues/opened", "issue_comment/created", "pull_request/opened", "pull_request_review/submitted"]
)
def test_a_payload_has_only_what_githubs_example_has_and_the_example_can_be_fed(github, received, name):
    real, kind = example(name), name.partition("/")[0]

    github.announce(github.feed(kind, real))

    [(_, fed), (own_kind, own)] = received
    assert own_kind == kind
    assert own.keys() == fed.keys()
    assert departures(own, fed) == []
    subject = next(key for key in ("comment", "review", "issue", "pull_request") if key in real)
    for key, fields in {subject: ("id", "body"), "repository": ("id", "full_name"), "sender": ("id", "login")}.items():
        assert [own[key][field] for field in fields] == [real[key][field] for field in fields]


def test_only_the_apps_current_signature_gets_a_token(github, http):
    assert http.get("/app", headers=as_app(github)).json()["slug"] == "junior"
    assert http.get("/app", headers={"Authorization": "Bearer nonsense"}).status_code == 401
    assert http.get("/app", headers=as_app(github, seconds=700)).status_code == 401
    assert "out of time" in violation(github)


def test_a_token_reaches_only_its_repositories_with_its_permissions_until_it_expires(github, http, pull):
    github.site.add_repository("acme/other")
    assert install(github, http, repositories=["missing"]) == 422
    assert install(github, http, permissions={"administration": "write"}) == 422
    assert install(github, http, repositories=["shop"], permissions={"issues": "write", "pull_requests": "read"}) == 201

    assert http.get("/repos/acme/shop/pulls/1").json()["head"]["repo"]["full_name"] == "acme/shop"
    assert http.get("/repos/acme/other").status_code == 404
    assert http.post("/repos/acme/shop/issues/1/comments", json={"body": "Hi"}).status_code == 403
    github.expire_tokens()
    assert http.get("/repos/acme/shop").status_code == 401


@pytest.mark.parametrize(("role", "permission"), [(None, "none"), ("triage", "read"), ("maintain", "write")])
def test_a_role_is_told_as_a_permission(github, http, pull, role, permission):
    pull.repository.roles = {github.site.pat: role}

    assert http.get("/repos/acme/shop/collaborators/PAT/permission").json()["permission"] == permission


def test_the_apps_comments_are_echoed_and_listed_in_pages(github, http, pull, received):
    for number in range(3):
        assert http.post("/repos/acme/shop/issues/1/comments", json={"body": f"No. {number}"}).status_code == 201
    github.settle()

    first = http.get("/repos/acme/shop/issues/1/comments", params={"per_page": 2})
    assert [each["body"] for each in http.get(first.links["next"]["url"]).json()] == ["No. 2"]
    assert http.get("/repos/acme/shop/issues/1/comments", params={"since": "2999-01-01T00:00:00Z"}).json() == []
    echoed = [
        (kind, each["sender"]["type"], each["comment"]["performed_via_github_app"]["slug"]) for kind, each in received
    ]
    assert echoed == [("issue_comment", "Bot", "junior")] * 3


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("issues/1/comments", {"body": "x" * 65_537}, "too long"),
        ("issues/1/comments", {"body": " "}, "blank"),
        ("issues/1/comments", {"text": "Hi"}, "wasn't supplied"),
        ("issues/1/comments?draft=1", {"body": "Hi"}, "Unknown parameters"),
        ("issues/1/reactions", {"content": "wave"}, "no reaction"),
        ("issues/1/remarks", {"body": "Hi"}, "not in GitHub's reference"),
    ],
)
def test_a_malformed_request_fails_the_test(github, http, pull, path, body, cause):
    assert http.post(f"/repos/acme/shop/{path}", json=body).is_client_error
    assert cause in violation(github)
    assert pull.comments == []


def test_a_locked_archived_or_deleted_issue_takes_no_comment(github, http, pull):
    issue = github.site.add_issue(pull.repository)

    for holder, state, status in [(issue, "locked", 403), (issue.repository, "archived", 403), (issue, "deleted", 410)]:
        setattr(holder, state, True)
        assert http.post("/repos/acme/shop/issues/2/comments", json={"body": "Hi"}).status_code == status
        setattr(holder, state, False)


def test_a_reply_names_the_first_comment_of_its_thread(github, http, pull):
    first = github.review_comment(pull, "Why?", line=2)
    second = github.mention(first, "Explain.")

    assert http.post(f"/repos/acme/shop/pulls/1/comments/{second.id}/replies", json={"body": "So."}).status_code == 422
    assert "Replies to replies" in violation(github)
    reply = http.post(f"/repos/acme/shop/pulls/1/comments/{first.id}/replies", json={"body": "So."}).json()
    assert (reply["in_reply_to_id"], reply["line"]) == (first.id, 2)
    assert reply["diff_hunk"].endswith("\n+    prices = list(items)")
    assert [each.body for each in github.replies(second)] == ["So."]


def test_a_comment_is_deleted_only_by_the_route_for_its_kind(github, http, pull):
    comment = github.site.add_review_comment(pull, "Twice.", BOT)

    assert http.delete(f"/repos/acme/shop/issues/comments/{comment.id}").status_code == 404
    assert http.delete(f"/repos/acme/shop/pulls/comments/{comment.id}").status_code == 204
    assert (github.replies(pull), github.site.deleted) == ([], [comment])


def test_a_review_is_stored_whole_or_not_at_all(github, http, pull):
    def review(*lines):
        comments = [{"path": "shop/cart.py", "line": line, "body": "Hm."} for line in lines]
        return http.post("/repos/acme/shop/pulls/1/reviews", json={"event": "COMMENT", "comments": comments})

    assert review(3, 4).status_code == 422
    assert pull.comments == []
    assert review(1, 3).json()["state"] == "COMMENTED"
    assert [(each.user, each.anchor.line) for each in pull.of_kind("review_comment")] == [(BOT, 1), (BOT, 3)]


def test_a_former_name_is_redirected(github, http, pull, received):
    github.rename(pull.repository, "store")

    assert http.get("/repos/acme/shop").status_code == 301
    assert (
        http.post("/repos/acme/shop/issues/1/comments", json={"body": "Hi"}, follow_redirects=True).status_code == 201
    )
    assert received[0][1]["changes"] == {"repository": {"name": {"from": "shop"}}}


@pytest.mark.parametrize(
    ("fault", "remaining", "retry_after"),
    [(PrimaryLimit(30), "0", None), (SecondaryLimit(30, 429), "4999", "30"), (SecondaryLimit(None), "4999", None)],
)
def test_a_request_before_a_rate_limit_has_passed_fails_the_test(github, http, pull, fault, remaining, retry_after):
    github.script("get_issue", fault)

    refused = http.get("/repos/acme/shop/issues/1")
    assert refused.status_code == fault.status
    assert (refused.headers["x-ratelimit-remaining"], refused.headers.get("retry-after")) == (remaining, retry_after)
    assert http.get("/repos/acme/shop/issues/1").status_code == fault.status
    assert "before the rate limit had passed" in violation(github)
    github.lift_limits()
    assert http.get("/repos/acme/shop/issues/1").status_code == 200


def test_a_fault_comes_before_or_after_a_comment_is_stored(github, http, pull):
    github.script("create_comment", Status(502), Status(502, stored=True), hold := Hold(stored=True))

    def post(body):
        return http.post("/repos/acme/shop/issues/1/comments", json={"body": body}).status_code

    assert [post("Lost"), post("Kept")] == [502, 502]
    with ThreadPoolExecutor() as pool:
        held = pool.submit(post, "Held")
        hold.wait()
        assert [each.body for each in github.replies(pull)] == ["Kept", "Held"]
        hold.release()
        assert held.result() == 201


def test_a_failed_webhook_comes_again_only_when_the_app_asks(github, http, pull, received):
    webhook, github.webhook = github.webhook, None
    github.mention(pull, "Hello?")
    github.webhook = webhook

    [failed] = http.get("/app/hook/deliveries", headers=as_app(github)).json()
    assert (failed["status_code"], received) == (0, [])
    assert http.post(f"/app/hook/deliveries/{failed['id']}/attempts", headers=as_app(github)).status_code == 202
    github.settle()
    newest = http.get("/app/hook/deliveries", headers=as_app(github)).json()[0]
    assert (newest["guid"], newest["redelivery"], newest["status"]) == (failed["guid"], True, "OK")
    assert [payload["comment"]["body"] for _, payload in received] == ["@junior Hello?"]


def test_a_new_secret_signs_later_webhooks(github, http, pull, received):
    http.patch("/app/hook/config", json={"secret": "another"}, headers=as_app(github)).raise_for_status()

    with pytest.raises(AssertionError, match="did not acknowledge"):
        github.mention(pull, "Hello?")


def test_oauth_holds_a_code_to_its_challenge_and_a_token_can_be_revoked(github, http):
    client = {
        "client_id": github.settings["GITHUB_CLIENT_ID"],
        "client_secret": github.settings["GITHUB_CLIENT_SECRET"],
    }
    challenge = base64.urlsafe_b64encode(hashlib.sha256(b"right").digest()).decode().rstrip("=")
    asked = {"client_id": client["client_id"], "redirect_uri": "https://junior.example/back", "state": "s"}

    def exchange(verifier):
        query = asked | {"code_challenge": challenge, "code_challenge_method": "S256"}
        back = httpx2.URL(http.get(f"{github.url}/login/oauth/authorize", params=query).headers["Location"])
        assert back.params["state"] == "s"
        sent = client | {"code": back.params["code"], "code_verifier": verifier}
        return http.post(
            f"{github.url}/login/oauth/access_token", data=sent, headers={"Accept": "application/json"}
        ).json()

    assert exchange("wrong") == {"error": "bad_verification_code"}
    token = exchange("right")["access_token"]
    assert http.get("/user", headers={"Authorization": f"Bearer {token}"}).json()["login"] == "pat"
    path = f"/applications/{client['client_id']}/token"
    assert http.request("DELETE", path, json={"access_token": token}, auth=tuple(client.values())).status_code == 204
    assert http.get("/user", headers={"Authorization": f"Bearer {token}"}).status_code == 401


def test_a_manifest_is_checked_and_its_code_works_once(github, http):
    site = "https://junior.example"
    manifest = {"url": site, "redirect_url": site, "hook_attributes": {"url": site}, "default_events": ["issues"]}

    def register(**more):
        return http.post(
            f"{github.url}/organizations/acme/settings/apps/new", data={"manifest": json.dumps(manifest | more)}
        )

    assert register().status_code == 422
    assert "lacks its permission" in violation(github)
    code = httpx2.URL(register(default_permissions={"issues": "write"}).headers["Location"]).params["code"]
    made = http.post(f"/app-manifests/{code}/conversions").json()
    assert (made["pem"], made["events"]) == (github.settings["GITHUB_APP_PRIVATE_KEY"], ["issues"])
    assert http.post(f"/app-manifests/{code}/conversions").status_code == 404
