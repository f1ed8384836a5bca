"""Files go from Slack to the workspace, and back to Slack once."""

import pytest

from junior.testing.model import Call, Say
from junior.testing.slack import HangUp, Hold, Refuse, Status

COMPLETE = "files.completeUploadExternal"
SEND = Say(calls=[Call("writeFile", {"path": "a.txt", "text": "A"}), Call("sendFile", {"path": "a.txt"})])


def posted(junior, asked):
    junior.finish(asked)
    return [[(file.name, file.content) for file in post.files] or post.text for post in junior.slack.replies(asked)]


def test_an_attached_csv_is_summed_and_the_result_is_posted_to_the_thread(junior, model, slack, channel):
    total = "awk -F, 'NR > 1 { sum += $2 } END { print sum }' /workspace/Q1_orders.csv > total.csv"
    model.script(Call("bash", {"command": total}), Call("sendFile", {"path": "total.csv"}), "That is the total.")
    orders = slack.workspace.add_file("Q1 orders.csv", b"item,amount\ntea,12\ncake,30\n", "text/csv")
    asked = slack.mention(channel, "Add these up.", files=[orders])

    assert posted(junior, asked) == [[("total.csv", b"42\n")], "That is the total."]
    assert 'path="/workspace/Q1_orders.csv"' in model.requests[0].parts[1]
    sent = junior.messages(asked)[1]
    assert (sent.files[0].media_type, sent.delivered_at is not None) == ("text/csv", True)

    slack.delete(asked)
    junior.take_in()
    model.script(Call("bash", {"command": "ls"}), "Gone.")
    junior.client().ask(junior.id(asked), "What is left?")
    assert model.requests[-1].results[-1] == "total.csv\n"


@pytest.mark.parametrize(
    ("method", "mishaps"),
    [
        ("files.getUploadURLExternal", [HangUp()]),
        ("upload", [Status(503)]),
        (COMPLETE, [HangUp(stored=True)]),
        (COMPLETE, [HangUp(stored=False)]),
        (COMPLETE, [Status(500), Refuse("file_not_found")]),
        (COMPLETE, [Status(500), Refuse("file_not_found", stored=True)]),
        ("conversations.replies", [Refuse("access_denied")]),
    ],
)
def test_a_file_is_shared_once_whatever_goes_wrong(junior, model, slack, channel, method, mishaps):
    model.script(SEND, "There.")
    slack.script(method, *mishaps)
    assert posted(junior, slack.mention(channel, "Send it.")) == [[("a.txt", b"A")], "There."]
    assert slack.api.script == []


def test_a_crash_after_slack_took_the_file_does_not_double_it(install, sqlite_deployment, model, slack, channel):
    junior = install(sqlite_deployment, JUNIOR_LEASE_SECONDS="0.5").serve()
    model.script(SEND, "There.")
    slack.script(COMPLETE, hold := Hold(stored=True))
    asked = slack.mention(channel, "Send it.")
    hold.wait()
    junior.server.kill()
    assert posted(junior.serve(), asked) == [[("a.txt", b"A")], "There."]


def test_the_thread_is_told_when_slack_refuses_a_file(junior, model, slack, channel):
    model.script(SEND, "There.")
    slack.script("files.getUploadURLExternal", Refuse("file_uploads_disabled"))
    notice, reply = posted(junior, asked := slack.mention(channel, "Send it."))
    assert ("a.txt" in notice, "file_uploads_disabled" in notice, reply) == (True, True, "There.")
    assert junior.messages(asked)[1].delivery_error == "file_uploads_disabled"


def test_without_delivery_a_file_stays_off_slack(junior, model, slack, channel):
    model.script("Hello.", SEND, "There.")
    junior.finish(asked := slack.mention(channel, "Hello."))
    junior.client().ask(junior.id(asked), "Send it.")
    assert junior.messages(asked)[-2].files[0].name == "a.txt"
    assert (posted(junior, asked), slack.calls("files.getUploadURLExternal")) == (["Hello."], [])
