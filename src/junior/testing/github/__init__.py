"""A strict GitHub Enterprise Server with one App: its REST API, signed webhooks, OAuth and the manifest flow.

with FakeGitHub() as github:
    github.webhook = ...  # run Junior with `github.settings`, and name its /api/webhooks/github
    issue = github.site.add_issue(github.site.add_repository())
    github.mention(issue, "What changed?")
    [reply] = github.wait_for_replies(issue)
    github.verify()
"""

from junior.testing.github.api import Call
from junior.testing.github.app import App
from junior.testing.github.faults import HangUp, Hold, PrimaryLimit, SecondaryLimit, Status
from junior.testing.github.server import FakeGitHub
from junior.testing.github.site import BOT, Comment, Issue, Repository, Site, User
from junior.testing.github.webhooks import Delivery

__all__ = [
    "BOT",
    "App",
    "Call",
    "Comment",
    "Delivery",
    "FakeGitHub",
    "HangUp",
    "Hold",
    "Issue",
    "PrimaryLimit",
    "Repository",
    "SecondaryLimit",
    "Site",
    "Status",
    "User",
]
