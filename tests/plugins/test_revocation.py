"""Unlinking revokes a grant at its provider, and tokens that Junior does not keep are not left alive."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from yarl import URL

from junior.contract import SignInRecord
from junior.store.db import rows
from junior.testing import waiting
from junior.testing.model import Say
from tests.api.dashboard import visitors
from tests.plugins.connecting import ME, TRACKER, VOID, Person, set_up

NO_ENDPOINT = {"revocation_endpoint": None}


def unlink(person, plugin):
    response = person.http.delete(f"/api/connections/{plugin}")
    assert (response.status_code, plugin in person.connected()) == (204, False)
    return response.headers.get("Junior-Revocation")


@pytest.mark.parametrize(
    ("plugin", "claims"), [("tracker", {}), ("notes", {}), ("wiki", {}), ("keyed", NO_ENDPOINT), ("hub", NO_ENDPOINT)]
)
def test_unlinking_revokes_that_persons_tokens_alone(person, oauth, plugin, claims):
    pat, sam, oauth.claims = person(), person(), claims
    sam.connect(plugin)
    sams = oauth.live_tokens()
    pat.connect(plugin)

    outcome = unlink(pat, plugin)

    assert (len(oauth.issued), oauth.live_tokens(), outcome) == (4, sams, "revoked")


def test_github_is_sent_a_fresh_token_in_place_of_an_expired_one(person, oauth):
    pat, oauth.lifetime = person(), 1e-6
    pat.connect("hub")
    oauth.expire()

    assert (unlink(pat, "hub"), oauth.live_tokens()) == ("revoked", [])


@pytest.mark.parametrize("plugin", ["tracker", "notes"])
def test_the_grant_goes_whatever_the_provider_does_and_the_answer_is_truthful(person, oauth, plugin):
    pat, other_host = person(), URL(oauth.url).with_host("localhost")
    for claims, outage, outcome in [
        ({}, True, "failed"),
        (NO_ENDPOINT, False, "unsupported"),
        ({"token_endpoint": f"{oauth.url}/another"}, False, "unsupported"),
        ({"revocation_endpoint": f"{oauth.url}/missing"}, False, "failed"),
        ({"revocation_endpoint": f"{other_host}/revoke"}, False, "failed"),
    ]:
        oauth.reset()
        pat.connect(plugin)
        oauth.claims, oauth.outage = claims, outage

        assert (unlink(pat, plugin), len(oauth.live_tokens())) == (outcome, 2), claims


def test_slack_and_the_settings_page_revoke_and_say_what_happened(member, served, slack, oauth):
    user, web = member
    visitor = visitors.logged_in(*served, f"{web.name}@example.com")
    for remove in (
        lambda: slack.command("unlink keyed", user),
        lambda: visitor.post("/settings/connections/keyed/remove", follow_redirects=True).text,
    ):
        for outage, words, alive in [(False, "Its access was revoked", 0), (True, "at the provider failed", 2)]:
            oauth.reset()
            web.connect("keyed")
            oauth.outage = outage

            assert (words in remove(), len(oauth.live_tokens()), web.connected()) == (True, alive, [])
    assert "no longer connected" not in visitor.get("/settings").text


def test_deactivation_in_slack_revokes_that_persons_tokens_alone(member, person, slack, oauth):
    user, web = member
    person().connect()
    others = oauth.live_tokens()
    web.connect()
    web.connect("notes")

    slack.deactivate(user)

    waiting.until(lambda: oauth.live_tokens() == others, "the tokens to be revoked")
    assert len(oauth.issued) == 6


def test_the_terminal_revokes_though_the_plugin_is_gone_but_never_at_another_provider(sqlite_deployment, oauth):
    junior = set_up(sqlite_deployment, oauth)
    for name in ("notes", "tracker"):
        linking = junior.start("connections", "link", name)
        [link] = waiting.until(lambda linking=linking: re.findall(r"http\S+(?=\n)", linking.stdout), "a link")
        httpx2.get(oauth.visit(link, "me"), trust_env=False).raise_for_status()
        linking.wait()
    shutil.rmtree(junior.folder / "app/plugins/notes")
    moved = TRACKER.replace("/token", "/other/token") + "  revocation-endpoint: ${TRACKER_URL}/revoke\n"
    junior.write("app/plugins/tracker/plugin.yaml", moved)

    assert "Its access was revoked" in junior.run("connections", "unlink", "notes").stdout
    assert "Its access was not revoked" in junior.run("connections", "unlink", "tracker").stdout
    assert oauth.live_tokens() == oauth.issued[2:]


def test_a_sign_in_that_ends_during_the_exchange_leaves_no_grant_and_no_token(deployment, oauth, model):
    junior = set_up(deployment, oauth)
    pat = Person(junior, junior.serve("--no-worker", JUNIOR_SECRET="s" * 32), oauth, model)
    begun = pat.begin().json()
    oauth.answering.clear()
    with ThreadPoolExecutor() as browser:
        page = browser.submit(pat.http.get, pat.callback(begun["url"]))
        waiting.until(lambda: oauth.issued, "the exchange")

        junior.database.transact(
            lambda session: rows.delete(session, rows.get(session, SignInRecord, begun["signInId"]))
        )
        oauth.answering.set()

    assert (VOID in page.result().text, pat.connected(), oauth.live_tokens()) == (True, [], [])
    pat.connect()
    assert (unlink(pat, "tracker"), oauth.live_tokens()) == ("revoked", [])


def test_tokens_that_a_refresh_brings_after_an_unlink_are_revoked_too(person, oauth, model):
    pat, oauth.lifetime = person(), 1e-6
    pat.connect()
    oauth.answering.clear()
    model.script(Say("", [ME]))
    pat.client.send(conversation := pat.client.create(), "Who am I there?")
    waiting.until(lambda: len(oauth.issued) == 4, "a refresh")

    unlink(pat, "tracker")
    oauth.answering.set()

    pat.client.wait_for_turns(conversation, "paused")
    assert oauth.live_tokens() == []
