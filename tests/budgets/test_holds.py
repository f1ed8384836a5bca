"""How a Turn that waits for a budget looks to people, and each way in which its wait ends."""

import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from junior.contract import SpendRecord, TaskRecord
from junior.store.budgets import holds
from junior.store.budgets.subjects import Subject
from junior.store.db import rows
from junior.testing import waiting
from junior.testing.model import Call, Hold, Say
from tests.budgets.company import Company, using


def test_many_mentions_get_one_notice_and_each_its_answer(junior, model, slack, channel):
    pat = junior.person("pat")
    junior.spend(pat, tokens=20_000)
    asked = [slack.mention(channel, "Question 0")]
    for number in (1, 2, 3):
        junior.settle()
        asked.append(slack.mention(asked[0], f"Question {number}"))

    tomorrow = datetime.now(ZoneInfo(junior.timezone)).date() + timedelta(days=1)
    notice = (
        "The budget for Pat is used up: 20,000 tokens a day (budgets.person.tokens-per-day). "
        f"It resets at {tomorrow} 00:00 {junior.timezone}. I will go on then, or sooner if an admin raises it."
    )
    assert junior.posts(asked[0]) == [notice]
    waiting.until(lambda: not any(post.reactions for post in asked), "the progress marks to go")
    assert junior.budget(pat)["heldTurns"] == 4

    model.script(using(100, "All four."), *[Call("staySilent")] * 3)
    junior.raise_to(pat, 30_000)

    assert junior.posts(asked[0]) == [notice, "All four."]
    assert re.findall(r"Question (\d)", "".join(model.requests[0].parts)) == ["0", "1", "2", "3"]
    assert model.requests[0].parts[-1].startswith('<budget-freed author="Pat"')
    junior.pat.wait_for_turns(junior.thread(asked[0]), *["completed"] * 4)


def test_a_freed_turn_that_nobody_has_answered_may_not_stay_silent(junior, model):
    conversation = junior.hold_pat()
    model.script(Call("staySilent"), "Hello again.")

    junior.raise_to(junior.person("pat"), 30_000)

    junior.pat.wait_for_turns(conversation, "completed")
    assert "Someone waits for an answer" in model.requests[-1].results[-1]


def test_a_notice_on_the_web_does_not_stand_for_one_in_slack_and_others_are_not_held(junior, model, slack, channel):
    model.script(using(20_000, "First."), using(100, "For Sam."))
    asked = slack.mention(channel, "Hello")
    junior.settle()
    assert junior.pat.ask(junior.thread(asked), "From the web").held_at
    assert junior.posts(asked) == ["First."]

    slack.mention(asked, "From Slack")
    junior.settle()
    slack.mention(asked, "And me?", slack.workspace.sam)

    assert [text[:14] for text in junior.posts(asked)] == ["First.", holds.NOTICE, "For Sam."]


def test_stop_ends_the_wait_and_the_next_input_is_told_again(junior, model):
    conversation = junior.hold_pat()
    junior.pat.ask(conversation, "Are you there?")
    page = junior.pat.http.get(f"/conversations/{conversation}").text
    assert ("2 Turns wait for a budget" in page, page.count("It resets at")) == (True, 1)

    assert len(junior.pat.cancel(conversation)) == 2

    assert [(turn.status, turn.held_at) for turn in junior.pat.turns(conversation)] == [("cancelled", None)] * 2
    junior.pat.ask(conversation, "And now?")
    assert junior.pat.messages(conversation)[-1].text.startswith(holds.NOTICE)
    model.script(using(100))
    junior.raise_to(junior.person("pat"), 30_000)
    junior.pat.wait_for_turns(conversation, "cancelled", "cancelled", "completed")


def test_the_people_of_a_held_childs_root_are_told(junior, model, slack, channel):
    child = Hold(using(20_000, "", Call("record")))
    model.script(child, when="<parent-agent-task>")
    model.script(Call("spawnAgent", {"task": "Count the stock"}), "I have asked.", when="Please")
    asked = slack.mention(channel, "Please.")
    slack.wait_for_replies(asked)
    child.release()

    assert [text[:14] for text in junior.posts(asked)] == ["I have asked.", holds.NOTICE]

    def answer(request):
        if any("<parent-agent-task>" in part for part in request.parts):
            return "Forty boxes."
        return "There are forty." if any("Forty boxes." in part for part in request.parts) else Call("staySilent")

    model.otherwise = answer
    junior.raise_to(junior.person("pat"), 30_000)
    junior.pat.wait_for_turns(junior.thread(asked), "completed")
    assert junior.posts(asked)[2:] == ["There are forty."]


def test_a_call_that_is_approved_at_the_limit_runs_once_and_its_turn_then_waits(junior, model, slack, channel):
    model.guardian_reply = Say("ask", input_tokens=0, output_tokens=0)
    model.script(using(100, "", Call("record")))
    asked, pat = slack.mention(channel, "Please."), junior.person("pat")
    junior.settle()
    junior.spend(pat, tokens=20_000)

    [item] = junior.call(junior.pat, "GET", f"review-items?conversationId={junior.thread(asked)}")["items"]
    approval = {"action": "answer", "values": {"decision": "Approve"}}
    junior.call(junior.pat, "POST", f"review-items/{item['id']}/actions", approval)

    assert junior.posts(asked)[-1].startswith(holds.NOTICE)
    model.script(using(100))
    junior.raise_to(pat, 30_000)
    assert junior.posts(asked)[2:] == ["Done."]
    assert "".join(model.requests[-1].parts).count("<tool-outcome") == 1


def test_a_held_child_whose_parent_cannot_be_read_holds_up_no_other_turn(sqlite_deployment, model, slack):
    junior = Company(sqlite_deployment, model, slack, "budgets: {person: {tokens-per-day: 20000}}").serve()
    model.script(using(20_000, "", Call("spawnAgent", {"task": "Count the stock"})))
    parent = junior.sam.ask(junior.sam.create(), "Please.")
    conversation = junior.hold_pat()
    junior.settle()
    corrupt = sa.text("UPDATE junior_turns SET source = '{}' WHERE turn_id = :id")
    junior.transact(lambda session: session.connection.execute(corrupt, {"id": parent.turn_id}).close())
    model.script("Hello again.")

    junior.raise_to(junior.person("pat"), 30_000)

    junior.pat.wait_for_turns(conversation, "completed")


def test_a_raise_frees_nothing_that_another_budget_holds(junior, model):
    conversation, pat = junior.hold_pat(), junior.person("pat")
    junior.spend(pat, dollars=200)

    junior.raise_to(pat, 30_000)

    assert junior.pat.turns(conversation)[0].held_at
    assert [each["rule"] for each in junior.budgets() if "heldTurns" in each] == ["budgets.person.dollars-per-day"]


def test_a_new_day_frees_the_turn_and_ends_a_raise(junior, model):
    pat = junior.person("pat")
    junior.raise_to(pat, 21_000)
    junior.spend(pat, tokens=1_000)
    conversation = junior.hold_pat()
    model.script(using(100))

    def make_it_yesterday(session):
        [today] = (each for each in rows.where(session, SpendRecord) if each.period.count("-") == 2)
        rows.delete(session, today)
        rows.insert(session, rows.changed(today, period=f"{datetime.fromisoformat(today.period) - timedelta(1):%F}"))

    junior.transact(make_it_yesterday)

    junior.pat.wait_for_turns(conversation, "completed")
    day, month = junior.budget(pat), junior.budget(pat, period="month")
    assert (day["spent"], day["limit"], month["spent"]) == (100, 20_000, 21_100)


def test_a_held_scheduled_task_skips_its_runs(junior, model, channel):
    task = junior.task(channel)
    subject = Subject("task", task["taskId"])
    junior.spend(subject, tokens=10_000)

    for seconds in (3, 2, 1):
        junior.make_due(task, seconds=seconds)
        junior.settle()

    [notice] = junior.posts(channel)
    assert notice.startswith("The budget for this task is used up")
    assert "waits for a budget" in junior.call(junior.pat, "GET", f"scheduled-tasks/{subject.id}")["reason"]
    model.script(using(100, "The report."))
    junior.raise_to(subject, 11_000)
    assert junior.posts(channel) == [notice, "The report."]


def test_the_events_of_a_held_event_task_wait_for_one_run(junior, model, channel):
    body = {"instructions": "Triage.", "resource": "github:acme/shop", "destination": junior.destination(channel)}
    task = junior.call(junior.pat, "POST", "event-tasks", body, 201)
    subject = Subject("task", task["taskId"])
    junior.spend(subject, tokens=10_000)
    for number in range(4):
        junior.event("github:acme/shop#1", summary=f"Issue {number}")
        junior.settle()
    assert len(junior.posts(channel)) == 1

    model.otherwise = using(100)
    junior.raise_to(subject, 11_000)
    junior.settle()
    junior.edit(TaskRecord, subject.id, next_run_at=datetime.now(ZoneInfo("UTC")))
    junior.settle()

    assert [re.findall(r"Issue (\d)", "".join(each.parts)) for each in model.requests] == [["0"], ["1", "2", "3"]]


def test_a_looser_policy_frees_held_turns_when_junior_starts_again(sqlite_deployment, model, slack):
    junior = Company(sqlite_deployment, model, slack, "budgets: {person: {tokens-per-day: 20000}}").serve()
    conversation = junior.hold_pat()
    junior.server.kill()
    sqlite_deployment.write("app/policy.yaml", "budgets: {person: {tokens-per-day: 30000}}")
    model.script("Hello again.")

    junior.serve().pat.wait_for_turns(conversation, "completed")
