"""The fake GitHub as a test drives it: people write in it, and it tells Junior."""

import asyncio
import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self, TypeVar

from aiohttp import web

from junior.testing import loopback, waiting
from junior.testing.github import app, app_routes, browser_routes, payloads, recorded, repository_routes, site
from junior.testing.github.api import Api, Call, Operation
from junior.testing.github.app import App, Token
from junior.testing.github.faults import Fault, Hold, Violation
from junior.testing.github.site import BOT, Comment, Issue, Json, Repository, Site, User
from junior.testing.github.webhooks import Delivery, Webhooks

Subject = TypeVar("Subject", Issue, Comment)

_OPERATIONS = (*app_routes.OPERATIONS, *repository_routes.OPERATIONS, *browser_routes.OPERATIONS)


class FakeGitHub(loopback.Fake):
    """A GitHub on loopback, while the context is entered. Tests can share one in turn, with `reset`.

    What a person does here sends its webhooks, and waits until they are acknowledged. `site` changes things silently.
    """

    name = "GitHub"
    site: Site
    api: Api
    """Set its `page_size`, `down` or `visitor`."""

    def __init__(self) -> None:
        self.tokens: dict[str, Token] = {}
        """The installation tokens. They outlast `reset`, since a Junior that tests share keeps its own."""
        self._holds: list[Hold] = []

    def _app(self) -> web.Application:
        served = web.Application(client_max_size=16 * 2**20)
        for operation in (*_OPERATIONS, Operation("unknown", "* /{path:.*}", "none", _unknown)):
            method, path = operation.route.split(" ")
            served.router.add_route(method, path, functools.partial(self._handle, operation))
        served.on_startup.append(self._note_loop)
        return served

    def __enter__(self) -> Self:
        super().__enter__()
        self._start_afresh()
        return self

    def __exit__(self, *_: object) -> None:
        self.reset()
        super().__exit__()

    @property
    def settings(self) -> dict[str, str]:
        """The environment that points Junior here."""
        return {
            "GITHUB_API_URL": f"{self.url}/api/v3",
            "GITHUB_APP_ID": str(app.APP_ID),
            "GITHUB_APP_PRIVATE_KEY": app.private_key(),
            "GITHUB_INSTALLATION_ID": str(app.INSTALLATION_ID),
            "GITHUB_WEBHOOK_SECRET": app.WEBHOOK_SECRET,
            "GITHUB_CLIENT_ID": app.CLIENT_ID,
            "GITHUB_CLIENT_SECRET": app.CLIENT_SECRET,
        }

    @property
    def webhook(self) -> str | None:
        """Where webhooks go. Without it they fail, as when Junior is down, and stay in `deliveries`."""
        return self.api.webhooks.url

    @webhook.setter
    def webhook(self, url: str | None) -> None:
        self.api.webhooks.url = url

    @property
    def app(self) -> App:
        return self.api.app

    @property
    def deliveries(self) -> list[Delivery]:
        return list(self.api.webhooks.log)

    def reset(self) -> None:
        """Let go of held calls, and start from an empty site."""
        for hold in self._holds:
            hold.release()
        self.settle()
        self._start_afresh()

    def script(self, name: str, *faults: Fault, when: str = "") -> None:
        """Inject these into that operation's next calls, one each. With `when`, only if the path or body has it."""
        names = sorted({operation.name for operation in _OPERATIONS})
        assert name in names, f"{name} is none of {names}"
        self._holds += [fault for fault in faults if isinstance(fault, Hold)]
        self.api.script.extend((name, when, fault) for fault in faults)

    def calls(self, name: str | None = None) -> list[Call]:
        return [call for call in self.api.calls if name in {None, call.name}]

    def expire_tokens(self) -> None:
        for token in list(self.tokens.values()):
            token.expires_at = 0

    def lift_limits(self) -> None:
        """End the rate limits early, in place of waiting for them."""
        self.api.limits.clear()

    def replies(self, where: Issue | Comment) -> list[Comment]:
        """What the App has commented anywhere on an issue, or in a review comment's thread, or beside another one."""
        issue = where if isinstance(where, Issue) else where.issue
        own = [each for each in issue.comments if each.user is BOT and each.kind != "review"]
        return [each for each in own if isinstance(where, Issue) or each.thread_id == where.thread_id]

    def wait_for_replies(self, where: Issue | Comment, count: int = 1) -> list[Comment]:
        waiting.until(lambda: len(self.replies(where)) >= count, lambda: f"{count} replies: {self.replies(where)}")
        return self.replies(where)

    def announce(self, subject: Subject) -> Subject:
        """Tell of an issue, a pull request or a comment that was added to `site`."""
        action = "opened" if isinstance(subject, Issue) else "submitted" if subject.kind == "review" else "created"
        self._send(self.api.event(subject, action))
        return subject

    def open_issue(self, repository: Repository, body: str | None, user: User | None = None) -> Issue:
        return self.announce(self.site.add_issue(repository, body, user))

    def open_pull(
        self, repository: Repository, body: str | None, user: User | None = None, *, fork: Repository | None = None
    ) -> Issue:
        return self.announce(self.site.add_pull(repository, body, user, fork=fork))

    def comment(self, where: Issue | Comment, body: str, user: User | None = None) -> Comment:
        """Comment on an issue or a pull request, or reply in the thread of a review comment."""
        if isinstance(where, Comment) and where.thread_id:
            return self._announce_with_review(self.site.add_review_comment(where, body, user))
        return self.announce(self.site.add_comment(where if isinstance(where, Issue) else where.issue, body, user))

    def mention(self, where: Issue | Comment, text: str, user: User | None = None) -> Comment:
        return self.comment(where, f"@{app.SLUG} {text}", user)

    def review_comment(
        self,
        pull: Issue,
        body: str,
        user: User | None = None,
        *,
        path: str | None = None,
        line: int | None = None,
        diff_hunk: str | None = None,
    ) -> Comment:
        """Start a review thread, by default on the last line of the first changed file."""
        anchor = site.anchor_in(pull, path, line, diff_hunk)
        return self._announce_with_review(self.site.add_review_comment(pull, body, user, anchor=anchor))

    def review(self, pull: Issue, body: str, user: User | None = None, state: str = "commented") -> Comment:
        return self.announce(self.site.add_review(pull, body, user, state))

    def edit(self, subject: Issue | Comment, body: str, editor: User | None = None) -> None:
        """Change a comment or a description. Anyone who may write to the repository can edit another's."""
        changes = {"body": {"from": subject.body or ""}}
        subject.body, subject.updated_at = body, site.now()
        sender = payloads.user(self.site, editor or subject.user)
        self._send(self.api.event(subject, "edited", changes=changes, sender=sender))

    def delete(self, subject: Issue | Comment, deleter: User | None = None) -> None:
        if isinstance(subject, Issue):
            assert not subject.head, "GitHub deletes no pull request"
            subject.deleted = True
        else:
            assert subject.kind != "review", "GitHub deletes no submitted review: edit it"
            subject.issue.comments.remove(subject)
        self._send(self.api.event(subject, "deleted", sender=payloads.user(self.site, deleter or subject.user)))

    def rename(self, repository: Repository, name: str) -> None:
        changes = {"repository": {"name": {"from": repository.name}}}
        repository.former_names.append(repository.full_name)
        repository.name = name
        self._tell_of(repository, "renamed", changes=changes)

    def privatize(self, repository: Repository) -> None:
        repository.private = True
        self._tell_of(repository, "privatized")

    def publicize(self, repository: Repository) -> None:
        repository.private = False
        self._tell_of(repository, "publicized")

    def feed(self, kind: str, payload: Json) -> Issue | Comment | None:
        """Send a payload of the real GitHub's, as this App's, once `site` has all that it speaks of.

        Gives its comment or review, or else its issue. Its sender may write, unless they have another role already.
        """
        subject = recorded.learn(self.site, payload)
        self._send(Delivery(kind, payload | {"installation": {"id": app.INSTALLATION_ID, "node_id": "N_1"}}))
        return subject

    def redeliver(self, what: Delivery | Issue | Comment) -> Delivery:
        """Send a webhook again under its `guid`: for an issue or a comment, the one that announced it."""
        self._send(again := (what if isinstance(what, Delivery) else self.announcement(what)).again())
        return again

    def announcement(self, subject: Issue | Comment) -> Delivery:
        """The first webhook about an issue or a comment."""
        for delivery in self.deliveries:
            shown: Json = next(
                filter(None, map(delivery.payload.get, ["comment", "review", "issue", "pull_request"])), {}
            )
            if shown.get("id") == subject.id:
                return delivery
        raise AssertionError(f"No webhook has told of {subject}")

    @contextmanager
    def unacknowledged(self) -> Iterator[None]:
        """Within this, a webhook that Junior does not acknowledge fails no test."""
        self._must_acknowledge = False
        try:
            yield
        finally:
            self._must_acknowledge = True

    def settle(self) -> None:
        """Wait until the webhooks about the App's own comments, and its redeliveries, are acknowledged or lost."""
        self.api.webhooks.settle()

    def _start_afresh(self) -> None:
        self.site, self._holds, self._must_acknowledge = Site(self.url), [], True
        self.api = Api(self.site, Webhooks(self._loop), self.tokens)
        self.violations = self.api.violations

    def _announce_with_review(self, comment: Comment) -> Comment:
        self.announce(next(each for each in comment.issue.of_kind("review") if each.id == comment.review_id))
        return self.announce(comment)

    def _tell_of(self, repository: Repository, action: str, **fields: object) -> None:
        if "repository" in self.app.events and repository.installation:
            self._send(Delivery("repository", payloads.about(self.site, repository, action, self.site.pat) | fields))

    def _send(self, delivery: Delivery | None) -> None:
        if delivery:
            self.api.webhooks.start(delivery).result(waiting.PATIENCE)
            is_excused = not (self.webhook and self._must_acknowledge)
            assert delivery.acknowledged or is_excused, f"Junior did not acknowledge {delivery}"

    async def _note_loop(self, _: web.Application) -> None:
        self._loop = asyncio.get_running_loop()

    async def _handle(self, operation: Operation, http: web.Request) -> web.Response:
        return await self.api.handle(operation, http)


def _unknown(*_: object) -> Json:
    raise Violation(404, "This is not in GitHub's reference, or not in the part of it that is here")
