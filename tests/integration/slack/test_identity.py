"""Who a Slack user is to the API, and who may read a Slack Conversation."""

import pytest

from junior.testing import waiting
from junior.testing.slack import Hold, events

OUTSIDER = "nobody@example.com"


@pytest.fixture(autouse=True)
def _answer_everything(model):
    model.otherwise = "Hello."


def may_read(junior, post, email):
    junior.finish(post)
    status = junior.client(email).http.get(f"/api/conversations/{junior.id(post)}/messages").status_code
    assert status in {200, 403}
    return status == 200


def test_a_confirmed_email_makes_one_person_whoever_came_first(junior, slack):
    junior.client("early@example.com").create()
    for name in ("early", "late"):
        email = f"{name}@example.com"
        user = slack.workspace.add_user(name, f"{name.title()}@Example.com")
        asked = slack.say(slack.workspace.add_dm(user), "Hi", user)
        junior.finish(asked)
        junior.client(email).ask(junior.id(asked), "It is me.")
        in_slack, on_the_web = junior.client(email).turns(junior.id(asked))
        assert in_slack.actor.person_id == on_the_web.actor.person_id
        assert not may_read(junior, asked, OUTSIDER)


@pytest.mark.parametrize("facts", [{"team": "T0OTHER"}, {"confirmed": False}], ids=str)
def test_a_stranger_or_an_unconfirmed_address_is_answered_but_linked_to_nobody(junior, slack, facts):
    user = slack.workspace.add_user("Not Pat", "pat@example.com", **facts)
    asked = slack.mention(slack.workspace.add_channel(shared=True), "Hi", user)
    assert junior.replies(asked) == ["Hello."]
    assert not may_read(junior, asked, "pat@example.com")


@pytest.mark.parametrize(
    ("facts", "visibility"),
    [({}, "public"), ({"kind": "group"}, "private"), ({"kind": "mpim"}, "private"), ({"shared": True}, "private")],
    ids=str,
)
def test_only_a_public_channel_that_is_not_shared_makes_a_public_conversation(junior, slack, facts, visibility):
    asked = slack.workspace.add_post(slack.workspace.add_channel(**facts), "Hi")
    # This copy says nothing of its channel, so Junior must ask.
    assert slack.deliver(events.callback(events.app_mention(asked)))
    assert may_read(junior, asked, OUTSIDER) == (visibility == "public")
    assert (junior.conversation(asked).visibility, may_read(junior, asked, "pat@example.com")) == (visibility, True)


@pytest.mark.parametrize("change", ["shared", "converted", "seen at the next mention"])
def test_every_conversation_of_a_channel_follows_its_privacy(junior, slack, channel, change):
    asked = [slack.mention(where, "Hi") for where in (channel, channel, slack.workspace.add_channel())]
    junior.finish(*asked)
    for private in (True, False):
        if change == "shared":
            channel.shared = private
            slack.send({"type": "channel_shared" if private else "channel_unshared", "channel": channel.id})
        else:
            channel.kind = "group" if private else "channel"
            if change == "converted":
                slack.say(channel, "changed this", subtype=f"channel_convert_to_{'private' if private else 'public'}")
            else:
                junior.finish(slack.mention(channel, "Hi"))
        assert [may_read(junior, post, OUTSIDER) for post in asked] == [not private, not private, True]


def test_a_slow_input_does_not_make_a_channel_public_that_turned_private_meanwhile(junior, slack, channel):
    junior.finish(earlier := slack.mention(channel, "Hi"))
    slack.script("conversations.replies", held := Hold())
    slow = slack.mention(slack.workspace.add_post(channel, "Earlier."), "Well?")
    held.wait()
    channel.kind = "group"
    slack.say(channel, "changed this", subtype="channel_convert_to_private")
    waiting.until(lambda: junior.conversation(earlier).visibility == "private", "the change to be followed")
    held.release()
    assert [may_read(junior, post, OUTSIDER) for post in (slow, earlier)] == [False, False]
