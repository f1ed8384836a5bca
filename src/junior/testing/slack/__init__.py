"""A strict Slack: the Web API, files, signed events and Socket Mode.

with FakeSlack() as slack:
    slack.webhook = ...  # run Junior with `slack.settings`, and name its /api/webhooks/slack
    asked = slack.mention(slack.workspace.add_channel(), "What changed?")
    [reply] = slack.wait_for_replies(asked)
    slack.verify()
"""

from junior.testing.slack.faults import DropMetadata, HangUp, Hold, RateLimit, Refuse, Status
from junior.testing.slack.server import FakeSlack
from junior.testing.slack.webapi import Call, WebApi
from junior.testing.slack.workspace import BOT, TEAM, Channel, File, Group, Post, User, Workspace

__all__ = [
    "BOT",
    "TEAM",
    "Call",
    "Channel",
    "DropMetadata",
    "FakeSlack",
    "File",
    "Group",
    "HangUp",
    "Hold",
    "Post",
    "RateLimit",
    "Refuse",
    "Status",
    "User",
    "WebApi",
    "Workspace",
]
