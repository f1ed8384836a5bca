"""The pages of tasks and Watches, and what the API has gained for them."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from junior.contract import OnceSchedule, TaskRecord
from junior.store.db import rows
from junior.testing import waiting
from junior.testing.deployment import Deployment, Shared
from junior.testing.slack import TEAM
from tests.api.dashboard.reading import accepted, fields, words

NEW = "/automations/scheduled-tasks/new"


@pytest.fixture(scope="module")
def served(model_server, slack_server, tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("automations"), model_server.settings | slack_server.settings) as junior:
        yield Shared(junior, junior.serve())
        assert "Traceback" not in junior.logs


@pytest.fixture
def channel(slack):
    return slack.workspace.add_channel("standup")


@pytest.fixture
def pat(served, model, channel):
    return served.client()


def filled(client, path=NEW, **typed):
    usual = {"instructions": f"<b>Sum up</b> {uuid.uuid4()}", "channel": "#Standup "}
    return fields(client.http.get(path)) | usual | typed


def stored(client, path, kind="scheduled"):
    return client.http.get(f"/api/{kind}-tasks/{path.rpartition('/')[2]}").json()


def twice(client, path, form):
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: accepted(client.http.post(path, data=form)), range(2))
    assert first == second
    return first


def test_a_task_is_made_paused_and_deleted_in_a_browser(served, pat, browser, accessible):
    page = browser.open(f"{served.server.url}/automations", pat.token)

    page.get_by_role("link", name="New Scheduled task").click()
    page.get_by_label("Instructions").fill("Plan the week.")
    expect(page.get_by_label("Day", exact=True)).to_be_hidden()
    page.get_by_label("Runs").select_option("Every week")
    page.get_by_label("Day", exact=True).select_option("Friday")
    page.get_by_label("Slack channel").fill("standup")
    accessible(page)
    page.get_by_role("button", name="Create the task").click()
    expect(page.get_by_text("At 09:00 on Friday (America/New_York)")).to_be_visible()
    path = page.url
    page.get_by_role("button", name="Pause").click()
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_text("Next runs")).to_be_visible()
    page.get_by_role("link", name="Delete").click()
    assert stored(pat, path)["status"] == "active"
    page.get_by_role("button", name="Delete the task").click()

    page.wait_for_url("/automations")
    assert stored(pat, path)["code"] == "not_found"


def test_a_form_that_is_sent_twice_makes_one_task_and_one_run(pat, model, slack, channel):
    model.script("Nothing new.")
    form = filled(pat, repeat="cron", cron="0 9 29 2 *")

    path = twice(pat, NEW, form)
    twice(pat, path, fields(pat.http.get(path)) | {"action": "run"})

    waiting.until(lambda: "Completed" in words(pat.http.get(path)), "the run to end")
    assert words(pat.http.get(path)).count("Open its Conversation") == 1
    assert [post.text for post in slack.replies(channel)] == ["Nothing new."]
    assert words(pat.http.get("/automations")).count(form["instructions"]) == 1
    changed = pat.http.post(NEW, data=form | {"instructions": "Another."})
    assert "already sent" in words(changed, 409)
    assert stored(pat, accepted(pat.http.post(NEW, data=fields(changed))))["instructions"].strip() == "Another."
    assert twice(pat, f"{path}/delete", {}) == "/automations"


@pytest.mark.parametrize("kind", ["scheduled-tasks", "event-tasks", "watches"])
def test_a_key_is_for_one_request_even_after_an_edit(pat, channel, kind):
    aimed = {"destination": {"provider": "slack", "teamId": TEAM, "channelId": channel.id}}
    path, name, facts = {
        "scheduled-tasks": (f"/api/{kind}", "taskId", aimed | {"schedule": {"at": "2999-01-01T09:00:00Z"}}),
        "event-tasks": (f"/api/{kind}", "taskId", aimed | {"resource": "deploy:keys"}),
        "watches": (f"/api/conversations/{pat.create()}/watches", "watchId", {"resource": "deploy:keys"}),
    }[kind]
    body = facts | {"instructions": "First.", "idempotencyKey": kind}
    made = pat.http.post(path, json=body).json()[name]
    assert pat.http.patch(f"{path}/{made}", json={"instructions": "Edited."}).is_success

    other = pat.http.post(path, json=body | {"instructions": "Edited."})

    assert (other.status_code, other.json()["code"]) == (409, "idempotency_conflict")
    assert pat.http.post(path, json=body).json()[name] == made
    assert [each["instructions"] for each in pat.http.get(path).json()["items"]].count("Edited.") == 1


@pytest.mark.parametrize(
    ("typed", "schedule"),
    [
        ({"repeat": "once", "at": "2999-07-02T09:30"}, {"at": "2999-07-02T07:30:00Z"}),
        ({"repeat": "daily", "time": "07:05"}, {"cron": "5 7 * * *", "timezone": "Europe/Vienna"}),
        ({"repeat": "weekdays"}, {"cron": "0 9 * * 1-5", "timezone": "Europe/Vienna"}),
        ({"repeat": "weekly", "weekday": "0"}, {"cron": "0 9 * * 0", "timezone": "Europe/Vienna"}),
        ({"repeat": "cron", "cron": " 0 9  L * * "}, {"cron": "0 9 L * *", "timezone": "Europe/Vienna"}),
    ],
)
def test_a_schedule_is_read_in_its_zone_and_outlasts_an_edit(pat, typed, schedule):
    path = accepted(pat.http.post(NEW, data=filled(pat, timezone="europe/vienna", **typed)))
    edit = fields(pat.http.get(f"{path}/edit"))

    accepted(pat.http.post(f"{path}/edit", data=edit | {"instructions": "Changed."}))

    assert (stored(pat, path)["schedule"], stored(pat, path)["instructions"]) == (schedule, "Changed.")
    assert edit["repeat"] == typed["repeat"]
    assert "Next run" in words(pat.http.get(path))
    accepted(pat.http.post(f"{path}/delete"))


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ({"channel": "#nowhere"}, "no channel named #nowhere"),
        ({"channel": "https://example.com/archives/C1"}, "no link to a Slack channel"),
        ({"instructions": " "}, "say what Junior is to do"),
        ({"repeat": "once", "at": "2001-01-01T09:00"}, "that time is in the past"),
        ({"repeat": "once", "at": ""}, "give a date and a time"),
        ({"repeat": "cron", "cron": "61 * * * *"}, "Bad minute"),
        ({"time": "25:00"}, "give a time of day"),
        ({"timezone": "Mars"}, "no time zone that Junior knows"),
    ],
)
def test_a_refused_form_keeps_what_was_typed_and_names_the_cause(pat, typed, cause):
    form = filled(pat, **typed)

    refused = pat.http.post(NEW, data=form)

    assert cause in words(refused, 422)
    assert refused.text.count('aria-invalid="true"') == 1
    assert fields(refused) == form | {"instructions": "\n" + form["instructions"]}  # a browser drops that break


@pytest.mark.parametrize(
    ("link", "thread"),
    [
        ("https://app.slack.com/client/T1/{}", {}),
        ("https://acme.slack.com/archives/{}", {}),
        ("https://acme.slack.com/archives/{}/p1700000000000100", {"threadTs": "1700000000.000100"}),
        ("https://acme.slack.com/archives/{}/p1700000009000200?thread_ts=17.000100&cid=C1", {"threadTs": "17.000100"}),
    ],
)
def test_a_link_from_slack_names_a_destination(pat, channel, link, thread):
    found = pat.http.get("/api/destination", params={"channel": link.format(channel.id)}).json()

    assert found == {"provider": "slack", "teamId": TEAM, "channelId": channel.id} | thread


def test_a_task_whose_time_passed_in_a_pause_resumes_with_a_new_one(served, pat):
    path = accepted(pat.http.post(NEW, data=filled(pat, repeat="once", at="2999-01-01T09:00")))
    accepted(pat.http.post(path, data={"action": "pause"}))
    past, task_id = OnceSchedule(at=datetime(2020, 1, 1, tzinfo=UTC)), stored(pat, path)["taskId"]
    served.deployment.database.transact(
        lambda session: rows.update(session, rows.get(session, TaskRecord, task_id), schedule=past)
    )

    assert "Give it a new schedule" in words(pat.http.post(path, data={"action": "resume"}), 422)
    accepted(pat.http.post(f"{path}/edit", data=fields(pat.http.get(f"{path}/edit")) | {"at": "2998-01-01T09:00"}))
    accepted(pat.http.post(path, data={"action": "resume"}))
    assert stored(pat, path)["nextRunAt"] == "2998-01-01T14:00:00Z"  # Pat's time zone in Slack is New York's


def test_others_read_a_public_task_but_change_none_and_see_no_private_one(served, pat, slack):
    secret = slack.workspace.add_channel("secret", kind="group")
    secret.members.remove(slack.workspace.sam.id)
    sam, new = served.client("sam@example.com"), "/automations/event-tasks/new"
    form = filled(pat, new, resource="github:Acme/shop", events="issue.created, check_run")
    public = accepted(pat.http.post(new, data=form))
    private = accepted(pat.http.post(new, data=form | {"channel": "secret", "key": "another"}))

    assert "github:acme/shop · issue.created, check_run" in words(sam.http.get(public))
    assert "Pause" not in words(sam.http.get(public))
    for suffix in ("", "/edit", "/delete"):
        assert sam.http.post(public + suffix, data=form | {"action": "pause"}).status_code == 403
        assert sam.http.get(private + suffix).status_code == 404
    assert private not in sam.http.get("/automations/event-tasks").text
    assert "sees no channel named" in words(sam.http.post(new, data=form | {"channel": "secret"}), 422)
    assert "must be in it" in words(sam.http.post(new, data=form | {"channel": secret.id}), 403)
    accepted(pat.http.post(f"{public}/edit", data=form | {"channel": "secret", "events": ""}))
    assert [stored(pat, public, "event")[name] for name in ("channelName", "events")] == ["secret", []]


@pytest.mark.parametrize("database_kind", ["sqlite"])
def test_without_slack_the_pages_say_so(shared):
    pat = shared.client()

    for path in ("/automations", "/automations/event-tasks", NEW):
        assert "Slack is not set up" in words(pat.http.get(path))
    assert "Create the task" not in words(pat.http.get(NEW))


def test_a_watch_is_made_once_seen_by_its_readers_alone_and_deleted(shared):
    pat, sam, new = shared.client(), shared.client("sam@example.com"), "/automations/watches/new"
    here = pat.create()
    form = filled(pat, f"{new}?conversation={here}", resource="deploy:shop", days="3")

    assert "with no spaces" in words(pat.http.post(new, data=form | {"resource": "the shop"}), 422)
    assert "30" in words(pat.http.post(new, data=form | {"days": "31"}), 422)
    assert sam.http.post(new, data=form).status_code == 403
    listing = twice(pat, new, form)

    [watch] = [each for each in pat.http.get("/api/watches").json()["items"] if each["conversationId"] == here]
    deletion = f"{listing}/{here}/{watch['watchId']}/delete"
    assert form["instructions"] in words(pat.http.get(listing))
    assert form["instructions"] in words(pat.http.get(deletion))
    for path in (listing, deletion, new, "/api/watches"):
        assert here not in sam.http.get(path).text.replace(deletion, "")
    assert sam.http.post(deletion).status_code == 403
    twice(pat, deletion, {})
    assert form["instructions"] not in words(pat.http.get(listing))
