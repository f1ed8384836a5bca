"""One comment for each reply, whatever GitHub or the worker does, and only what its readers may see."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from junior.github.outbound import comments, delivery
from junior.testing.github import BOT, HangUp, Hold, PrimaryLimit, SecondaryLimit, Status
from junior.testing.model import Call
from junior.testing.model import Hold as HoldModel

APP = {
    "app/tools/deploy.py": "from junior import tool\n@tool\ndef deploy(build: str):\n  'Ship.'\n  return 'Shipped.'",
    "app/policy.yaml": "tools: {deploy: {verdict: ask}}",
    "app/plugins/crm/plugin.yaml": """
name: crm
description: Customers
credentials: {type: oauth-bearer, api-domains: [crm.example.com], auth-token-env: CRM_TOKEN}
env-vars: {CRM_ID: {default: junior}, CRM_SECRET: {default: none}}
oauth:
  client-id-env: CRM_ID
  client-secret-env: CRM_SECRET
  authorize-endpoint: https://crm.example.com/authorize
  token-endpoint: https://crm.example.com/token
""",
}


@pytest.mark.parametrize(
    "fault",
    [Status(502), Status(502, stored=True), HangUp(), PrimaryLimit(), SecondaryLimit(), SecondaryLimit(status=429)],
    ids=repr,
)
def test_a_fault_at_the_post_neither_loses_nor_doubles_it(office, github, fault):
    """The fake also fails a request that comes before a rate limit has passed."""
    github.script("create_comment", fault)
    office.ask(issue := office.issue(), "hello", "Hello.")
    assert (office.said(issue), github.site.deleted) == (["Hello."], [])


def test_a_limit_holds_a_mention_back_and_an_expired_token_is_replaced(office, github):
    office.ask(issue := office.issue(), "one", "One.")
    github.expire_tokens()
    github.script("get_permission", PrimaryLimit(status=429))
    office.ask(issue, "two", "Two.")
    assert office.said(issue) == ["One.", "Two."]


def test_a_worker_that_dies_after_its_post_leaves_one_comment(own, github, model):
    github.script("create_reply", hold := Hold(stored=True))
    model.script("Once.")
    thread = github.review_comment(own.serve(JUNIOR_LEASE_SECONDS="1").pull(), "@junior hello")
    hold.wait()
    own.server.kill()
    with github.unacknowledged():
        hold.release()
        own.serve().settle()
    assert (own.said(thread), len(github.calls("create_reply"))) == (["Once."], 1)
    assert own.client().messages(own.id_of(thread.issue))[-1].delivered_at


def test_of_two_equal_comments_the_later_is_deleted_and_the_reply_stays(office, github, model):
    github.script("create_comment", hold := Hold())
    model.script("Once.")
    github.mention(issue := office.issue(), "hello")
    hold.wait()
    [call] = github.calls("create_comment")
    github.site.add_comment(issue, json.loads(call.text)["body"], BOT)  # as a try that had timed out would, late
    hold.release()
    office.settle()
    office.settle()
    assert (office.said(issue), len(github.site.deleted)) == (["Once."], 1)
    assert office.client().messages(office.id_of(issue))[-1].text == "Once."


def test_a_marker_that_a_person_copies_neither_hides_nor_removes_a_reply(office, github):
    office.ask(issue := office.issue(), "hello", "Hello.")
    github.delete(github.comment(issue, github.replies(issue)[0].body))
    office.settle()
    assert office.client().messages(office.id_of(issue))[-1].text == "Hello."


def test_a_reply_whose_thread_is_deleted_goes_to_the_pull_request(office, github, model):
    first = github.review_comment(pull := office.pull(), "Hm.")
    model.script(hold := HoldModel("Here."))
    github.mention(first, "why?")
    hold.wait()
    github.delete(first)
    hold.release()
    office.settle()
    assert [each.kind for each in github.replies(pull)] == ["issue_comment"]


def test_a_refusal_is_recorded_and_the_reply_can_be_sent_again(office, github, model):
    model.script(hold := HoldModel("Late."))
    github.mention(issue := office.issue(), "hello")
    hold.wait()
    issue.repository.archived = True
    hold.release()
    office.settle()
    reply = office.client().messages(office.id_of(issue))[-1]
    assert "archived" in reply.delivery_error

    issue.repository.archived = False
    path = f"/api/conversations/{office.id_of(issue)}/messages/{reply.message_id}/retry"
    assert office.client().http.post(path).is_success
    github.wait_for_replies(issue)
    assert office.said(issue) == ["Late."]


def test_an_approval_is_decided_on_the_dashboard_and_no_comment_shows_it(office, github, model):
    office.ask(issue := office.issue(), "ship", Call("deploy", {"build": "hush-7"}))
    office.ask(issue, "approve", "I cannot.")
    assert office.said(issue) == [delivery.WAITS_FOR_APPROVAL, "I cannot."]

    [item_id] = filter(None, (each.review_item_id for each in office.client().messages(office.id_of(issue))))
    model.script("It is out.")
    assert office.client().try_review(item_id, "answer", {"decision": "Approve"}).is_success
    office.settle()
    assert office.said(issue)[2:] == ["It is out."]


def test_a_paused_turn_is_cancelled_if_its_actor_may_no_longer_write(office, github):
    office.ask(issue := office.issue(), "ship", Call("deploy", {"build": "7"}))
    issue.repository.roles[github.site.pat] = "read"
    item_id = office.client().messages(office.id_of(issue))[-1].review_item_id
    assert office.client().try_review(item_id, "answer", {"decision": "Approve"}).is_success
    office.client().wait_for_turns(office.id_of(issue), "cancelled")
    assert "Shipped." not in office.stored(issue)


def test_a_sign_in_link_is_only_in_the_dashboard(office):
    office.ask(issue := office.issue(), "look", Call("httpRequest", {"plugin": "crm", "url": "/customers"}))
    assert office.said(issue) == [delivery.WAITS_FOR_SIGN_IN]
    [waits] = office.client().http.get("/api/sign-ins").json()["items"]
    assert waits["url"].startswith("https://crm.example.com/authorize")


def test_a_long_reply_is_split_and_its_code_stays_code(office):
    lines = [f"<b>{number:05}</b> {'x' * 40}" for number in range(1_500)]
    office.ask(issue := office.issue(), "log?", "\n".join(["```html", *lines, "```"]))
    said = [comment.splitlines() for comment in office.said(issue)]
    assert [(each[0], each[-1]) for each in said] == [("```html", "```")] * 3
    assert [line for each in said for line in each[1:-1] if line] == lines


@pytest.mark.parametrize(
    ("reply", "comment"),
    [
        ("![a](https://example.com/?secret)", "[a](https://example.com/?secret)"),
        (
            '<img src="https://example.com/"> <!-- junior:m_1:0 -->',
            '\\<img src="https://example.com/"> \\<!-- junior:m_1:0 -->',
        ),
        ("@acme/everyone and @pat", "@\u200bacme/everyone and @pat"),
        ("`vec![1]`, `List<T>`, `@types/node`, 1 < 2, <https://example.com>", None),
        ("```rust\nvec![1]; <T> @a/b\n```", None),
        ("```\nnever closed", "```\nnever closed\n```"),
    ],
)
def test_a_reply_loads_no_image_hides_nothing_and_calls_no_team(reply, comment):
    assert comments.of_reply(reply) == [comment or reply]


PIECES = [
    "![a](b)",
    "![a]",
    "[a]: b",
    "<img>",
    "<!--",
    "`",
    "``",
    "```",
    "~~~",
    "\\",
    "\n",
    "\n\n",
    "    ",
    "> ",
    "- ",
    "|",
    "!",
]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_no_markdown_gets_an_image_or_html_through(reply):
    [comment] = comments.of_reply(reply)
    shown = MarkdownIt("commonmark").enable("table").render(f"{comment}\n\n<!-- end -->")
    assert ("<img" in shown, shown.count("<!--")) == (False, 1)


def test_a_wake_that_has_acted_is_not_repeated_for_the_other_watchers(office, github, model):
    sam = office.watch_with_another(issue := office.issue())
    model.script(Call("deploy", {"build": "7"}))
    github.comment(issue, "News.")
    office.settle()
    issue.repository.roles[sam], asked = "read", len(model.requests)
    item_id = office.client().messages(office.id_of(issue))[-1].review_item_id
    assert office.client().try_review(item_id, "answer", {"decision": "Approve"}).is_success
    office.settle()
    last = office.client().messages(office.id_of(issue))[-1]
    assert (last.text.startswith("This Turn was cancelled"), len(model.requests)) == (True, asked)
