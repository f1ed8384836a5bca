"""What is counted against which budget, and when admins are warned."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from junior.contract import SpendRecord
from junior.store.budgets import holds
from junior.store.budgets.subjects import TOTAL, Subject
from junior.store.db import rows
from junior.store.retention import expiry
from junior.testing import waiting
from junior.testing.model import Call, Cut, Hold, Say
from tests.budgets.company import Company, using

TOKENS_A_DAY = {"task": 10_000, "person": 20_000, "channel": 30_000, "total": 40_000}
PRICE = 0.0002875
"""Of `using(100)`: 95 tokens in at $2.50 a million, and 5 out at $10."""


@pytest.mark.parametrize("scope", TOKENS_A_DAY)
def test_each_limit_lets_the_last_request_through_and_holds_the_next(junior, model, channel, scope):
    task = junior.task(channel)
    ids = {"task": task["taskId"], "person": junior.person("pat").id, "channel": channel.id, "total": "total"}
    subject = Subject(scope, ids[scope])
    for unit, step in (("tokens", 100), ("dollars", PRICE)):
        for period, times in (("day", 1), ("month", 10)):
            limit = TOKENS_A_DAY[scope] * times // (100 if unit == "dollars" else 1)
            junior.reset_spending()
            junior.spend_in(period, subject, **{unit: limit - step})
            model.script(using(100, "", Call("record")))

            junior.make_due(task, seconds=1)

            notice = junior.posts(channel)[-1]
            assert f" a {period} (budgets.{scope}.{unit}-per-{period}). It resets at " in notice
            assert [(each["spent"], each["limit"]) for each in junior.budgets() if "heldTurns" in each] == [
                (limit, limit)
            ]
            model.script(using(100, f"Went on in {unit} a {period}."))
            junior.raise_to(subject, 2 * limit, unit, period)
            assert junior.posts(channel)[-1] == f"Went on in {unit} a {period}."


def test_without_a_policy_each_person_and_each_task_has_a_limit(sqlite_deployment, model, slack, channel):
    junior = Company(sqlite_deployment, model, slack, "# No rules.\n").serve(
        JUNIOR_TURN_DOLLARS="100", JUNIOR_TURN_TOKENS="50000000"
    )
    model.fast_reply = junior.FREE_TITLE
    task, pat = junior.task(channel), junior.person("pat")
    model.script(using(22_000_000, "", Call("record")), using(100))

    junior.make_due(task, seconds=1)

    assert "$25.00 a day (budgets.task.dollars-per-day)" in junior.posts(channel)[-1]
    assert {(each["rule"], each["limit"]) for each in junior.budgets(junior.pat)} == {
        ("budgets.task.dollars-per-day", 25),
        ("budgets.task.tokens-per-day", 25_000_000),
        ("budgets.person.dollars-per-day", 50),
        ("budgets.person.tokens-per-day", 50_000_000),
    }
    assert junior.budget(pat, "dollars")["spent"] > 50
    assert junior.pat.ask(junior.pat.create(), "Hello").held_at
    assert junior.sam.ask(junior.sam.create(), "Hello").status == "completed"


def test_children_guardian_and_titles_are_charged_to_whoever_asked(junior, model, slack, channel):
    model.script(using(1_000, "", Call("approve")), when="Count the stock")
    model.script(using(1_000, "", Call("spawnAgent", {"task": "Count the stock"})))
    model.otherwise, model.guardian_reply, model.fast_reply = using(1_000), using(200, "deny"), using(30, "A title")

    slack.mention(channel, "Please.")

    junior.settle()
    expected = 1_000 * len(model.requests) + 200 + 30
    assert len(model.guardian_requests) == 1
    payers = (junior.person("pat"), Subject("channel", channel.id), TOTAL)
    waiting.until(lambda: {junior.spent(each) for each in payers} == {expected}, f"{expected} tokens")


def test_once_a_budget_is_used_up_neither_guardian_nor_a_title_is_asked_for(junior, model):
    model.script(using(20_000, "Done."))
    titled = junior.pat.create()
    junior.pat.ask(titled, "Name the release")
    assert waiting.until(lambda: junior.pat.conversation(titled).title, "a title") == "Name the release"

    model.script(using(20_000, "", Call("approve")), using(100))
    conversation = junior.sam.create()
    assert junior.sam.ask(conversation, "Please.").held_at
    assert (model.fast_requests_with("Name the release"), model.guardian_requests) == ([], [])
    junior.raise_to(TOTAL, 50_000)
    junior.raise_to(junior.person("sam"), 30_000)
    junior.sam.wait_for_turns(conversation, "completed")
    assert "A budget denied this call, and it was not run" in model.requests[-1].results[-1]


def test_a_summary_is_charged_once(sqlite_deployment, model):
    sqlite_deployment.settings["AI_CONTEXT_TOKENS"] = "20000"
    pat = sqlite_deployment.client(sqlite_deployment.serve())
    conversation = pat.create()
    model.otherwise, model.fast_reply = using(1_000), using(7, "A title")
    pat.ask(conversation, "Hello")
    waiting.until(lambda: pat.conversation(conversation).title, "a title")
    model.fast_reply = using(300, "A summary.")

    for _ in range(4):
        assert pat.ask(conversation, "Long words. " * 2_000).status == "completed"

    summaries = len(model.fast_requests_with("<history>"))
    [spent] = (each["spent"] for each in pat.http.get("/api/budgets").json()["items"] if each["unit"] == "tokens")
    assert summaries > 0
    assert spent == 5 * 1_000 + 7 + 300 * summaries


def test_a_reply_that_stop_cuts_off_is_charged_by_estimate(junior, model):
    model.script(Hold("Nearly all of the answer. " * 40, midway=True))
    conversation, pat = junior.pat.create(), junior.person("pat")
    with junior.pat.events(conversation) as events:
        junior.pat.send(conversation, "Hello")
        next(event for _, event in events if event.type == "text.delta")

    junior.pat.cancel(conversation)

    spent = waiting.until(lambda: junior.spent(pat), "a charge")
    assert model.requests[0].tokens / 2 < spent < model.requests[0].tokens * 2
    assert junior.budget(pat, "dollars")["spent"] > 0


def test_a_reply_that_cannot_be_used_is_charged_whoever_asked_for_it(junior, model):
    filtered = Say("No.", input_tokens=2_000, output_tokens=0, finish_reason="content_filter")
    model.script(using(1_000, ""), using(100, "", Call("approve")))
    model.guardian_reply, model.fast_reply = filtered, using(30, "")
    pat = junior.person("pat")

    assert junior.pat.ask(junior.pat.create(), "Please.").status == "paused"
    assert junior.spent(pat) == 3_100

    model.script(using(100))
    junior.pat.ask(junior.pat.create(), "Hello")
    waiting.until(lambda: junior.spent(pat) == 3_230, "the charge for the empty title")


@pytest.mark.parametrize(
    "uncounted",
    [[Cut("Half a rep"), using(10)], [Say("Done.", input_tokens=0, output_tokens=0)], [Say("Done.", has_usage=False)]],
)
def test_a_reply_that_the_provider_does_not_count_is_charged_by_estimate(junior, model, uncounted):
    model.script(*uncounted)

    assert junior.pat.ask(junior.pat.create(), "Hello").status == "completed"

    assert model.requests[0].tokens / 2 < junior.spent(junior.person("pat")) < model.requests[0].tokens * 2


def test_guardian_and_titles_are_charged_by_estimate_if_their_server_sends_no_counts(junior, model):
    model.script(using(100, "", Call("approve")), using(100))
    model.guardian_reply, model.fast_reply = Say("deny", has_usage=False), Say("A title", has_usage=False)

    turn = junior.pat.ask(junior.pat.create(), "Approve the plan. " * 50)

    junior.settle()
    [verdict], [title] = model.guardian_requests, model.fast_requests_with("Approve the plan.")
    used = turn.usage.input_tokens + turn.usage.output_tokens
    assert verdict.tokens / 2 < used - 200 < verdict.tokens * 2
    assert title.tokens / 2 < junior.spent(junior.person("pat")) - used < title.tokens * 2


def test_a_compaction_that_costs_more_than_the_whole_budget_ends_after_one_wait(sqlite_deployment, model, slack):
    """The summary takes several requests, since gpt-4's window is small."""
    sqlite_deployment.settings |= {"AI_CONTEXT_TOKENS": "25000", "AI_FAST_MODEL": "openai-chat:gpt-4"}
    junior = Company(sqlite_deployment, model, slack, "budgets: {person: {tokens-per-day: 1000}}").serve()
    model.otherwise = lambda request: using(2_000 if request.system.startswith("Summarise") else 10)
    conversation = junior.pat.create()
    assert any(junior.pat.ask(conversation, "Long words. " * 650).held_at for _ in range(20))
    assert junior.spent(TOTAL) < 3_000

    for _ in range(2):  # a day for the compaction, and one for the reply
        junior.reset_spending()
        asyncio.run(holds.release(junior.deployment.database, junior.timezone))  # or a worker would, within 5 seconds
        junior.settle()

    assert junior.pat.turns(conversation)[-1].status == "completed"


def test_admins_are_warned_once_at_80_percent_and_once_at_the_limit(junior, model):
    pat, conversation = junior.person("pat"), junior.pat.create()

    def alerts_after(tokens):
        model.script(using(tokens))
        junior.pat.ask(conversation, "Hello")
        return junior.alerts(pat)

    assert alerts_after(15_990) == []
    [warning] = alerts_after(10)
    assert "is 80% used: 16,000 tokens of 20,000 tokens a day (budgets.person.tokens-per-day). It resets at" in warning
    assert alerts_after(4_000) == [warning]
    for _ in range(2):
        assert junior.pat.ask(junior.pat.create(), "Hello").held_at
    assert ["is used up" in text for text in junior.alerts(pat)] == [False, True]
    assert [len(junior.audit(action)) for action in ("budget.warned", "budget.reached")] == [1, 1]


def test_the_first_exception_that_names_someone_applies(junior, model, slack, channel):
    slack.workspace.add_group("analysts", slack.workspace.sam, id="S0ANALYSTS")
    frozen = slack.workspace.add_channel("frozen", id="C0FROZEN")
    model.otherwise = using(100)
    for name in ("max", "pat"):
        junior.spend(junior.person(name), tokens=1)
    junior.confirm_group("S0ANALYSTS", slack.workspace.sam)
    junior.spend(junior.person("sam"), tokens=22_000)

    asked, refused = slack.mention(channel, "Hello", slack.workspace.sam), slack.mention(frozen, "Hello")

    assert junior.posts(asked) == ["Done."]
    assert (
        "this channel is used up: 0 tokens a day (budgets.channels.C0FROZEN.tokens-per-day)" in junior.posts(refused)[0]
    )
    found = {name: junior.budget(junior.person(name)) for name in ("max", "sam", "pat", "admin")}
    assert {name: budget and (budget["rule"], budget["limit"]) for name, budget in found.items()} == {
        "max": ("budgets.people.analysts.tokens-per-day", 25_000),
        "sam": ("budgets.people.analysts.tokens-per-day", 25_000),
        "pat": ("budgets.person.tokens-per-day", 20_000),
        "admin": None,
    }
    assert junior.budget(junior.person("max"), period="month")["rule"] == "budgets.person.tokens-per-month"


def test_retention_keeps_this_month_and_the_last_and_erasing_refunds_nothing(junior):
    conversation = junior.hold_pat()
    last_month = datetime.now(UTC).replace(day=1) - timedelta(days=1)
    before = last_month.replace(day=1) - timedelta(days=1)
    kept = {f"{last_month:%Y-%m}", f"{last_month:%Y-%m}-01"}
    for period in (*kept, f"{before:%Y-%m}", f"{before:%Y-%m-%d}"):
        old = SpendRecord(period=period, subject="C0OLD", scope="channel", dollars=1, tokens=1)
        junior.transact(lambda session, old=old: rows.insert(session, old))

    junior.call(junior.pat, "DELETE", f"conversations/{conversation}", status=204)
    asyncio.run(expiry.run(junior.deployment.database))

    left = junior.transact(lambda session: rows.where(session, SpendRecord))
    assert {each.period for each in left if each.subject == "C0OLD"} == kept
    budget = junior.budget(junior.person("pat"))
    assert (budget["spent"], budget.get("heldTurns")) == (20_000, None)
