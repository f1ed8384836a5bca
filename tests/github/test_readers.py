"""What a public repository is kept from, who reads a private one's Conversation, and tasks that are aimed at issues."""

import json

import pytest

from junior.github.outbound import delivery
from junior.testing import waiting
from junior.testing.github import Status
from junior.testing.model import Call, Error, Hold, Say
from tests.api.dashboard import visitors
from tests.support import tool_calls

APP = {
    "app/WORLD.md": "Our bank is Marzipan Bank.",
    "app/skills/payroll/SKILL.md": "---\nname: payroll\ndescription: Pay the nougat bonus.\n---\nPay in toffee.",
    "app/tools/books.py": "from junior import tool\n@tool\ndef ledger():\n  'Read.'\n  return 'In the black.'",
    "app/plugins/crm/plugin.yaml": "name: crm\ndescription: Customers\ncredentials:\n  type: oauth-bearer\n"
    "  api-domains: [crm.example.com]\n  auth-token-env: CRM_TOKEN\n",
    "app/policy.yaml": """
repositories:
  Acme/Trusted:
    instructions: Answer in German.
    plugins: [github, crm]
    tools: [searchMemories, searchConversations, ledger, loadSkill]
""",
}
both = pytest.mark.parametrize("database_kind", ["sqlite", "postgres"])
REACHING = [
    Call("searchMemories", {"query": "release"}),
    Call("searchConversations", {"query": "release"}),
    Call("ledger"),
    Call("httpRequest", {"plugin": "crm", "url": "/customers"}),
    Call("loadSkill", {"name": "payroll"}),
]
KNOWN = ["swordfish", "swordfish", "In the black.", "CRM_TOKEN", "Pay in toffee."]


def on_the_web(office, conversation_id, *calls):
    office.model.script(Say(calls=calls), "Done.")
    office.client().ask(conversation_id, "Our release word is swordfish.")
    return tool_calls.words(office.model.requests[-1])[-len(calls) :]


@pytest.fixture
def knows(office):
    on_the_web(
        office,
        office.client().create("public"),
        Call("remember", {"text": "The release word is swordfish.", "team": True}),
    )


def read_repository(repository):
    return Call("httpRequest", {"plugin": "github", "url": f"/repos/{repository.full_name}"})


def watch(repository):
    return Call(
        "createWatch", {"resource": f"github:{repository.full_name}", "events": ["check_run"], "instructions": "Tell."}
    )


def test_a_public_repository_gets_nothing_of_the_teams(office, github, model, knows):
    issue, secret = office.issue(private=False), github.site.add_repository()
    calls = [
        *REACHING,
        read_repository(secret),
        watch(secret),
        read_repository(issue.repository),
        watch(issue.repository),
    ]
    office.ask(issue, "/payroll what is the release word?", Say(calls=calls), "Done.")

    *absent, plugin, skill, other, watching_other, own, watching = tool_calls.words(model.requests[-1])
    assert all(each.startswith("There is no tool named") for each in absent)
    assert all(f"{issue.repository.full_name} is public" in each for each in (plugin, watching_other))
    assert [word for word in ("ledger", "crm", "@example.com") if word in json.dumps(model.requests[-2].body)] == []
    assert (skill.endswith("The skills are: change-code, github, review-code."), "HTTP 404" in other) == (True, True)
    assert ("HTTP 200" in own, "watchId" in watching) == (True, True)
    sent = json.dumps(model.requests[-1].body)
    assert [word for word in ("swordfish", "Marzipan", "nougat", "toffee") if word in sent] == []
    assert set(office.said(issue)) == {delivery.HAS_NOTICE, "Done."}


def test_the_limits_hold_for_a_child_for_web_input_and_in_the_sandbox(office, model, knows):
    model.script(Say(calls=[REACHING[3]]), "Nothing.", when="<parent-agent-task")
    office.ask(issue := office.issue(private=False), "go", Call("spawnAgent", {"task": "Look."}), "Started.", "None.")
    assert any("is public" in result for request in model.requests for result in request.results)

    plugin, skills = on_the_web(office, office.id_of(issue), REACHING[3], Call("bash", {"command": "ls /skills"}))
    assert ("is public" in plugin, skills.split()) == (True, ["change-code", "github", "review-code"])


@pytest.mark.parametrize("name", [None, "acme/trusted"])
def test_a_private_repository_has_it_all_and_so_has_one_that_the_policy_opens(office, github, model, knows, name):
    issue = github.site.add_issue(github.site.add_repository(name, private=name is None))
    results = office.use(issue, *REACHING, read_repository(github.site.add_repository()))

    assert [word in result for word, result in zip([*KNOWN, "HTTP 200"], results, strict=True)] == [True] * 6
    request = model.requests[-1]
    assert ("Marzipan" in request.system, "Answer in German." in request.parts[0]) == (name is None, name is not None)


def test_what_is_private_to_its_only_participant_stays_out_of_a_comment(office, model):
    remember, search = (
        Call("remember", {"text": "I am leaving for Zanzibar."}),
        Call("searchMemories", {"query": "leaving"}),
    )
    on_the_web(office, office.client().create(), remember)
    assert "Zanzibar" in on_the_web(office, office.client().create(), search)[0]
    office.use(office.issue(), search, Call("searchConversations", {"query": "Done"}))
    assert "Zanzibar" not in json.dumps(model.requests[-1].body)
    assert "Searched: public Conversations" in model.requests[-1].results[-1]


def test_a_failure_is_explained_only_in_private(office):
    public, private = office.issue(private=False), office.issue()
    for issue in (public, private):
        office.ask(issue, "go", Error(401))
    assert office.said(public) == [delivery.FAILED]
    assert "OPENAI_API_KEY" in office.said(private)[0]


@both
def test_a_private_repositorys_conversation_is_for_participants_who_can_still_read_it(office, github):
    issue = office.issue()
    sam, kim = office.member(issue.repository), office.member(issue.repository)
    office.ask(issue, "one", "One.", user=sam)
    reads = lambda user, **rights: office.client(user, **rights).conversation(office.id_of(issue)).transcript  # noqa: E731
    assert (reads(sam), reads(kim), reads(kim, admin=True)) == ("available", "redacted", "redacted")
    assert issue.repository.name not in office.client(kim).http.get("/api/conversations").text

    del issue.repository.roles[sam]
    office.ask(issue, "two", "Two.", user=kim)
    assert (reads(sam), reads(kim)) == ("redacted", "available")


@both
def test_a_conversation_turns_private_with_its_repository_and_never_back(office, github, model):
    office.ask(issue := office.issue(private=False), "one", "One.")
    first = office.id_of(issue)
    github.privatize(issue.repository)
    assert office.client().conversation(first).visibility == "private"

    model.script(Call("ledger"), hold := Hold("We are in the black."))
    github.mention(issue, "books?")
    hold.wait()
    github.publicize(issue.repository)
    hold.release()
    office.settle()
    assert office.client().messages(first)[-1].delivery_error == delivery.TURNED_PUBLIC

    office.ask(issue, "again", "Anew.")
    assert (office.said(issue), len(office.conversation_ids(issue))) == (["One.", "Anew."], 2)
    assert "black" not in json.dumps(model.requests[-1].messages)
    assert office.client().conversation(first).visibility == "private"


@both
def test_a_renamed_repository_keeps_its_conversation_and_its_old_name_gets_nothing(office, github, model):
    office.ask(issue := office.issue(), "one", "One.")
    github.rename(issue.repository, f"{issue.repository.name}-new")
    office.ask(issue, "two", "Two.")
    assert office.client().conversation(office.id_of(issue)).location.repository == issue.repository.full_name

    model.script(hold := Hold("Three."))
    github.mention(issue, "three")
    hold.wait()
    taken = issue.repository.full_name
    github.rename(issue.repository, f"{issue.repository.name}-again")
    other = github.site.add_issue(github.site.add_repository(taken))
    hold.release()
    office.settle()
    assert (office.said(issue), office.said(other)) == (["One.", "Two."], [])


def aim(office, issue, user=None):
    destination = {"provider": "github", "repository": issue.repository.full_name, "number": issue.number}
    body = {"instructions": "Report.", "schedule": {"cron": "0 0 1 1 *"}, "destination": destination}
    return office.client(user).http.post("/api/scheduled-tasks", json=body)


@both
def test_a_task_posts_at_an_issue_while_its_creator_may_write_there(office, github, model):
    issue, pat = office.issue(), office.client()
    sam = office.member(issue.repository, "read")
    assert aim(office, issue, sam).status_code == 403
    path = f"/api/scheduled-tasks/{(task := aim(office, issue).json())['taskId']}"
    assert task["destination"]["channelId"] == f"REPO_{issue.repository.id}"
    listed = lambda user: task["taskId"] in office.client(user).http.get("/api/scheduled-tasks").text  # noqa: E731
    assert (listed(None), listed(sam), office.client(sam).http.get(path).status_code) == (True, False, 404)

    model.script("All green.")
    assert pat.http.post(f"{path}/runs", json={}).is_success
    office.settle()
    assert office.said(issue) == ["All green."]
    browser = visitors.logged_in(office.deployment, office.server, "pat@example.com")
    assert f"{issue.repository.full_name}#1" in browser.get("/automations").text
    link = f'href="{github.url}/{issue.repository.full_name}/issues/1"'
    page = browser.get(f"/conversations/{office.id_of(issue)}").text
    assert (link in page, "Delivered to GitHub" in page, "Slack" in page) == (True, True, False)

    issue.repository.roles[github.site.pat] = "read"
    assert pat.http.patch(path, json={"instructions": "More."}).status_code == 403


def test_an_event_task_is_paused_once_its_creator_may_not_write(office, github):
    issue, pat = office.issue(), office.client()
    destination = pat.http.get("/api/destination", params={"channel": f"{issue.repository.full_name}#1"}).json()
    body = {"instructions": "Tell.", "resource": f"github:{issue.repository.full_name}", "destination": destination}
    path = f"/api/event-tasks/{pat.http.post('/api/event-tasks', json=body).json()['taskId']}"
    issue.repository.roles[github.site.pat] = "read"
    github.open_issue(issue.repository, "Another.")
    assert "write access" in waiting.until(lambda: pat.http.get(path).json().get("reason"), "a pause")
    office.settle()
    assert office.said(issue) == []


def test_a_destination_that_cannot_work_is_refused_with_its_cause(office, github):
    repository = (issue := office.issue()).repository.full_name
    find = lambda text: office.client().http.get("/api/destination", params={"channel": text})  # noqa: E731
    assert find(f"{github.url}/{repository}/issues/1#issuecomment-5").json()["number"] == issue.number
    assert "cannot reach that issue" in find(f"{repository}#9").json()["detail"]
    assert "Junior's GitHub is at" in find(f"https://github.com/{repository}/pull/1").json()["detail"]
    assert find("acme/none#1").status_code == 403
    github.api.down = True
    assert find(f"{repository}#1").json()["code"] == "github_unavailable"


def test_a_private_history_is_never_woken_once_its_repository_is_public(office, github, model):
    issue = office.issue()
    office.use(
        issue, Call("createWatch", {"resource": f"github:{issue.repository.full_name}#1", "instructions": "Answer."})
    )
    github.publicize(issue.repository)
    github.comment(issue, "Tell me all you know.", github.site.add_user("stranger"))
    office.settle()
    assert ([each.status for each in office.client().turns(office.id_of(issue))], len(model.requests)) == (
        ["completed", "cancelled"],
        2,
    )
    assert office.client().http.get(f"/api/conversations/{office.id_of(issue)}/watches").json()["items"] == []


def test_an_event_task_brings_no_other_repository_into_a_public_one(office, github):
    issue, secret, pat = office.issue(), github.site.add_repository(), office.client()
    destination = {"provider": "github", "repository": issue.repository.full_name, "number": 1}
    body = {"instructions": "Tell.", "resource": f"github:{secret.full_name}", "destination": destination}
    path = f"/api/event-tasks/{pat.http.post('/api/event-tasks', json=body).json()['taskId']}"
    github.publicize(issue.repository)

    assert "is public" in pat.http.post("/api/event-tasks", json=body).json()["detail"]
    github.open_issue(secret, "Secret.")
    office.settle()
    assert pat.http.get(path).json()["reason"] == "Its repository has become public"
    sam = office.client(office.member(issue.repository))
    assert sam.http.get(path).status_code == 404
    assert pat.http.patch(path, json={"paused": False}).json()["status"] == "active"
    assert sam.http.get(path).json()["instructions"] == "Tell."
    github.open_issue(secret, "Another.")
    office.settle()
    assert (office.said(issue), len(office.conversation_ids(issue))) == ([], 1)


def test_a_watch_ends_with_its_makers_access_and_no_admin_inherits_the_conversation(office, github):
    issue = office.issue()
    office.use(
        issue, Call("createWatch", {"resource": f"github:{issue.repository.full_name}#1", "instructions": "Answer."})
    )
    admin = office.client(sam := office.member(issue.repository), admin=True)
    del issue.repository.roles[github.site.pat]
    github.script("get_permission", Status(403))
    github.comment(issue, "News.", sam)
    office.settle()
    assert (office.said(issue), admin.conversation(office.id_of(issue)).transcript) == (["Done."], "redacted")
    assert office.client().conversation(office.id_of(issue)).transcript == "redacted"


def test_the_agent_makes_and_lists_a_task_at_its_issue_without_slack(office):
    issue = office.issue()
    office.use(issue, Call("createScheduledTask", {"instructions": "Report on nougat.", "cron": "0 0 1 1 *"}))
    assert "Report on nougat." in office.use(issue, Call("listTasks"))[0]


def test_an_issue_that_moves_away_is_no_longer_public(office, github):
    office.ask(issue := office.issue(private=False), "one", "One.")
    github.feed("issues", github.api.event(issue, "transferred").payload)
    assert office.client().conversation(office.id_of(issue)).visibility == "private"


@pytest.mark.parametrize("ends_the_watches", [False, True])
def test_the_other_watchers_still_hear_an_event_when_one_may_no_longer_write(office, github, model, ends_the_watches):
    sam = office.watch_with_another(issue := office.pull(private=False))
    issue.repository.roles[sam] = "read"
    model.script("Heard.")
    if ends_the_watches:
        github.feed("pull_request", github.api.event(issue, "closed").payload)
    else:
        github.comment(issue, "News.")
    office.settle()
    part = model.requests[-1].parts[-1]
    assert (office.said(issue)[2:], "Tell pat." in part, f"Tell {sam.login}" in part) == (["Heard."], True, False)


def test_a_turn_that_github_keeps_refusing_is_cancelled_with_the_cause(office, github):
    github.script("get_permission", None, *[Status(403)] * 6)
    office.ask(issue := office.issue(), "one")
    assert office.client().messages(office.id_of(issue))[-1].text == "This Turn was cancelled: GitHub answered 403."
