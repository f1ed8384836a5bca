"""Listing budgets, and raising one."""

import json

import pytest

from junior.store.budgets.subjects import TERMINAL, TOTAL, Subject
from tests.budgets.company import using


@pytest.mark.parametrize("database_kind", ["sqlite", "postgres"])
def test_a_raise_is_audited_and_lets_the_held_turn_go_on(junior, model):
    conversation, pat = junior.hold_pat(), junior.person("pat")
    [held] = junior.pat.turns(conversation)
    assert (held.status, model.requests, junior.budget(pat)["heldTurns"]) == ("paused", [], 1)

    model.script(using(100, "Hello again."))
    raised = junior.raise_to(pat, 21_000)

    assert (raised["name"], raised["limit"], raised["spent"], raised["raised"]) == ("Pat", 21_000, 20_000, True)
    [turn] = junior.pat.wait_for_turns(conversation, "completed")
    assert (turn.turn_id, turn.held_at) == (held.turn_id, None)
    assert junior.pat.messages(conversation)[-1].text == "Hello again."
    assert junior.budget(pat) == raised | {"spent": 20_100}
    [entry] = junior.audit("budget.raised")
    assert (entry.actor_id, entry.person_id, entry.object_id) == (junior.person("admin").id, pat.id, pat.id)
    assert entry.detail == "budgets.person.tokens-per-day: 20,000 tokens to 21,000 tokens"


def test_a_raise_that_cannot_help_is_refused_with_its_cause(junior):
    pat = junior.person("pat")
    junior.spend(pat, tokens=20_500)

    def cause(subject, limit, *measure):
        return junior.raise_to(subject, limit, *measure, status=422)["detail"]

    assert "needs an admin" in junior.raise_to(pat, 99_000, by=junior.pat, status=403)["detail"]
    assert "more than the present 20,000 tokens a day (budgets.person.tokens-per-day)" in cause(pat, 20_000)
    assert "more than the 20,500 tokens already spent" in cause(pat, 20_500)
    assert "a whole number of tokens" in cause(pat, 30_000.5)
    assert "no limit in tokens-per-day to raise" in cause(junior.person("admin"), 99_000)
    for scope in ("person", "channel", "task"):
        assert f"no {scope} with the id nobody" in cause(Subject(scope, "nobody"), 99_000)
    assert f"no channel with the id {pat.id}" in cause(Subject("channel", pat.id), 99_000)
    assert "its subject is `total`" in cause(Subject("total", pat.id), 99_000)
    assert junior.audit("budget.raised") == []
    assert not any("raised" in budget for budget in junior.budgets())


def test_people_see_their_own_budgets_and_admins_see_no_private_words(junior, model, slack):
    secret = slack.workspace.add_channel("merger", kind="group")
    task = junior.task(secret, "Draft the offer.")
    model.otherwise = using(100)
    junior.make_due(task, seconds=1)
    junior.sam.ask(junior.sam.create(), "Hello")
    junior.settle()

    def seen_by(client):
        return {budget["subject"] for budget in junior.budgets(client)}

    pat, sam, admin = (junior.person(name).id for name in ("pat", "sam", "admin"))
    assert seen_by(junior.pat) == {"total", pat, task["taskId"]}
    assert seen_by(junior.sam) == {"total", sam}
    assert seen_by(junior.admin) == {"total", pat, sam, admin, task["taskId"], secret.id}
    assert not any(word in json.dumps(junior.budgets()) for word in ("merger", "offer"))


def test_the_audit_log_does_not_say_who_is_in_the_channel_whose_budget_is_reached(junior, slack):
    secret = slack.workspace.add_channel("merger", kind="group")
    junior.spend(Subject("channel", secret.id), tokens=30_000)

    slack.mention(secret, "Hello")
    junior.settle()

    [entry] = junior.audit("budget.reached")
    assert (entry.object_id, entry.actor_id, entry.person_id) == (secret.id, None, None)


def test_the_list_has_the_most_used_first_and_comes_in_pages(junior):
    junior.spend(TOTAL, tokens=10_000)
    junior.spend(TERMINAL, dollars=150)
    everything = junior.budgets()

    first = junior.call(junior.admin, "GET", "budgets?limit=2")
    rest = junior.call(junior.admin, "GET", f"budgets?cursor={first['nextCursor']}")

    assert [(each["name"], each["spent"]) for each in first["items"]] == [
        ("the terminal", 150),
        ("the whole installation", 10_000),
    ]
    assert (first["items"] + rest["items"], rest.get("nextCursor")) == (everything, None)
    assert junior.call(junior.admin, "GET", "budgets?order=asc")["items"] == everything[::-1]
