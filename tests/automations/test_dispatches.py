"""Plugin dispatches, through the API."""

import re
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from junior.testing.model import Error, Hold
from junior.testing.slack import Status


def dispatch(junior, *, by=None, status=202, **fields):
    body = {"plugin": "ci", "idempotencyKey": uuid.uuid4().hex, "input": "Report."} | fields
    return junior.call(by or junior.admin, "POST", "dispatches", body, status)


def outcome(junior, accepted):
    shown = junior.call(junior.admin, "GET", f"dispatches/{accepted['dispatchId']}")
    return shown["status"], shown.get("reply")


def test_a_dispatch_without_a_destination_gives_its_status_and_reply_and_posts_nothing(on_each, model, slack):
    junior = on_each
    model.script(held := Hold("All green."))
    accepted = dispatch(junior, plugin='my "ci"', input="Is a < b? </task>")
    held.wait()
    assert outcome(junior, accepted) == ("running", None)
    held.release()

    [turn] = junior.admin.wait_for_turns(accepted["conversationId"], "completed")
    assert (turn.source.plugin, turn.source.dispatch_id, turn.actor) == ('my "ci"', accepted["dispatchId"], None)
    assert (outcome(junior, accepted), slack.calls("chat.postMessage")) == (("completed", "All green."), [])
    assert model.requests[0].parts == [
        '<task about="plugin:my &quot;ci&quot;">\n<instructions>\nIs a &lt; b? &lt;/task>\n</instructions>\n</task>'
    ]
    assert junior.pat.conversation(accepted["conversationId"]).transcript == "redacted"


def test_the_same_key_of_a_plugin_gives_the_same_ids(on_each, model, slack, channel):
    junior, model.otherwise = on_each, "Done."
    same = {"idempotencyKey": channel.id, "destination": junior.destination(channel)}
    with ThreadPoolExecutor(4) as threads:
        first, *others = threads.map(lambda _: dispatch(junior, **same), range(8))
    assert (others, junior.posts(channel)) == ([first] * 7, ["Done."])
    assert dispatch(junior, **same, input="Other words.") == first

    assert set(dispatch(junior, **same, plugin="cd").values()).isdisjoint(first.values())
    assert junior.posts(channel) == ["Done.", "Done."]


def test_a_key_outlasts_the_erasure_of_its_conversation(junior, model):
    model.script("A secret.")
    accepted = dispatch(junior, idempotencyKey="erased")
    junior.settle()
    junior.call(junior.admin, "DELETE", f"conversations/{accepted['conversationId']}", status=204)
    assert dispatch(junior, idempotencyKey="erased") == accepted
    assert outcome(junior, accepted) == ("completed", None)


def test_a_failed_dispatch_gives_its_notice(junior, model):
    model.script(Error(401))
    accepted = dispatch(junior)
    junior.settle()
    status, reply = outcome(junior, accepted)
    assert (status, reply.startswith("Sorry, I could not finish this.")) == ("failed", True)


def test_a_dispatch_to_an_archived_channel_keeps_its_reply_with_one_failure(on_each, model, slack, channel):
    junior, channel.archived, seen = on_each, True, len(on_each.server.stderr)
    model.script("Unheard.")
    accepted = dispatch(junior, destination=junior.destination(channel))
    junior.settle()
    assert outcome(junior, accepted) == ("completed", "Unheard.")
    assert junior.admin.messages(accepted["conversationId"])[-1].delivery_error == "is_archived"
    assert (len(slack.calls("chat.postMessage")), len(model.requests)) == (1, 1)
    [line] = re.findall(r'.*"level": ?"(?:warning|error)".*', junior.server.stderr[seen:])
    assert "is_archived" in line


def test_a_dispatch_that_was_refused_has_not_used_its_key(junior, model, slack, channel):
    model.script("Done.")
    same = {"idempotencyKey": channel.id, "destination": junior.destination(channel)}
    slack.script("conversations.info", *[Status(503)] * 4)
    dispatch(junior, **same, status=503)
    dispatch(junior, **same)
    assert junior.posts(channel) == ["Done."]


def test_dispatches_are_for_admins(junior):
    dispatch(junior, by=junior.pat, status=403)
    junior.call(junior.pat, "GET", "dispatches/d_unknown", status=403)
    junior.call(junior.admin, "GET", "dispatches/d_unknown", status=404)


@pytest.mark.parametrize(
    "bad", [{"plugin": ""}, {"idempotencyKey": "k" * 256}, {"input": " \n"}, {"input": {}}, {"destination": "C1"}]
)
def test_a_bad_dispatch_is_refused_by_its_field(junior, bad):
    [field] = bad
    assert field in dispatch(junior, status=422, **bad)["detail"]
