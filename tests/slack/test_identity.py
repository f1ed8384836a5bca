"""Who a Slack user is to the API, and who may read a Slack Conversation."""

import pytest

from junior.testing import waiting
from junior.testing.slack import BOT, TEAM, Hold, RateLimit, events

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


def test_an_unconfirmed_address_is_answered_but_linked_to_nobody(junior, slack):
    user = slack.workspace.add_user("Not Pat", "pat@example.com", confirmed=False)
    asked = slack.say(slack.workspace.add_dm(user), "Hi", user)
    assert junior.replies(asked) == ["Hello."]
    assert not may_read(junior, asked, "pat@example.com")


@pytest.mark.parametrize(
    ("facts", "is_member"),
    [
        ({"guest": True}, False),
        ({"team": "T0OTHER"}, False),
        ({"team": "", "grid_teams": ["T0SIBLING", TEAM]}, True),
        ({"team": "T0SIBLING", "grid_teams": ["T0SIBLING", TEAM]}, True),
        ({"team": "T0SIBLING", "grid_teams": ["T0SIBLING"]}, False),
        ({"team": "", "grid_teams": [TEAM], "guest": True}, False),
    ],
    ids=str,
)
def test_only_a_full_member_is_answered_and_anyone_else_is_told_once(junior, model, slack, channel, facts, is_member):
    user = slack.workspace.add_user("Kim", **facts)
    channel.members.append(user.id)
    asked = slack.workspace.add_post(channel, f"<@{BOT.id}> Hi", user)
    for _ in range(2):
        for event in events.for_post(asked):  # within a Grid, the envelope may name the writer's workspace
            assert slack.deliver(events.callback(event) | {"team_id": user.team or TEAM})
        junior.finish(asked)
    assert junior.replies(asked) == ["Hello."] * is_member
    notes = [(note["user"], note.get("thread_ts")) for note in slack.workspace.ephemerals]
    assert notes == [(user.id, None)] * (not is_member)
    junior.finish(slack.mention(asked, "What was that?"))
    assert ('<message author="Kim" outsider="true">\n' in "".join(model.requests[-1].parts)) != is_member


def test_an_outsider_with_a_members_address_takes_nothing_from_that_member(junior, slack):
    user = slack.workspace.add_user("Not Pat", "pat@example.com", team="T0OTHER")
    asked = slack.mention(slack.workspace.add_channel(shared=True), "Hi")
    slack.mention(asked, "Me too", user)
    slack.deactivate(user)
    assert (junior.replies(asked), may_read(junior, asked, "pat@example.com")) == (["Hello."], True)


def test_a_rate_limit_that_one_caller_meets_holds_for_the_next(junior, slack, channel):
    junior.finish(slack.mention(channel, "Hi"))
    slack.script("users.info", RateLimit(1))
    slack.command("list")
    assert junior.replies(slack.mention(channel, "Hi")) == ["Hello."]
    assert slack.api.violations == []


def test_while_slack_is_down_an_input_waits_for_the_facts(junior, model, slack, channel):
    kim = slack.workspace.add_user("Kim", "kim@example.com")
    junior.finish(slack.mention(channel, "Hi"))
    slack.api.down, before = True, len(slack.calls("users.info"))
    asked = slack.mention(channel, "Hi", kim)
    slack.send({"type": "channel_rename", "channel": {"id": channel.id}})
    waiting.until(lambda: len(slack.calls("users.info")) > before + 4, "a second round of tries")
    assert (junior.conversation(asked), len(model.requests)) == (None, 1)
    assert junior.conversation(channel.posts[0]).visibility == "public"
    slack.api.down = False
    assert junior.replies(asked) == ["Hello."]
    [turn] = junior.client().turns(junior.id(asked))
    assert (junior.conversation(asked).visibility, turn.actor.name) == ("public", "Kim")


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
