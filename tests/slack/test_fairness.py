"""A flood in one channel leaves room for the others."""

import pytest

from junior.slack.client import CALLS_PER_CHANNEL
from junior.testing import waiting
from junior.testing.slack import Hold


@pytest.mark.parametrize("method", ["conversations.info", "chat.postMessage"])
def test_a_channel_that_waits_for_slack_takes_only_its_share(install, sqlite_deployment, model, slack, channel, method):
    """Held at the first method, its events wait in the inbox. At the second, its Runs keep their slots."""
    slots = 2 * (CALLS_PER_CHANNEL + 1)
    model.otherwise = "Done."
    junior = install(sqlite_deployment, JUNIOR_CONCURRENCY=str(slots)).serve()
    holds = [Hold() for _ in range(CALLS_PER_CHANNEL + 1)]
    slack.script(method, *holds, when=channel.id)
    flood = [slack.mention(channel, f"Number {number}") for number in range(slots + 1)]
    for hold in holds[:CALLS_PER_CHANNEL]:
        hold.wait()
    if method == "chat.postMessage":
        junior.take_in()
        waiting.until(lambda: len(model.requests) >= slots // 2, "the channel to fill its slots")

    slack.wait_for_replies(slack.mention(slack.workspace.add_channel(), "And me?"))

    assert not holds[-1].reached.is_set()
    assert len(model.requests) == 1 + (slots // 2 if method == "chat.postMessage" else 0)
    for hold in holds:
        hold.release()
    assert [len(slack.wait_for_replies(post)) for post in flood] == [1] * len(flood)
