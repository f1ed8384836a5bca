"""A Junior with the GitHub App, and people who write to it there."""

import shutil
import uuid
from contextlib import contextmanager
from dataclasses import dataclass

from junior.contract import wire
from junior.github import markers
from junior.store.conversations import steps, turns
from junior.store.github import accounts, inbox, issues
from junior.store.people import people
from junior.store.tables import ConversationRow
from junior.testing import waiting
from junior.testing.deployment import Deployment
from junior.testing.model import Say
from tests.plugins import apis
from tests.support import tool_calls


@dataclass
class Office:
    deployment: Deployment
    github: object
    model: object
    server: object = None

    def serve(self, **settings):
        self.server = self.deployment.serve(**self.github.settings | settings)
        return self.listen()

    def listen(self):
        self.github.webhook = f"{self.server.url}/api/webhooks/github"
        self.link(self.github.site.pat)
        return self

    def link(self, user):
        def link(session):
            accounts.link(session, people.with_email(session, email(user)).person_id, user.id, user.login, None)

        self.deployment.database.transact(link)
        return user

    def member(self, repository, role="write"):
        """A new member of the team, with a linked account."""
        user = self.link(self.github.site.add_user(f"u{uuid.uuid4().hex[:8]}"))
        repository.roles[user] = role
        return user

    def issue(self, *, private=True, **fields):
        return self.github.site.add_issue(self.github.site.add_repository(private=private), **fields)

    def pull(self, *, private=True, **fields):
        return self.github.site.add_pull(self.github.site.add_repository(private=private), **fields)

    def client(self, user=None, **rights):
        return self.deployment.client(self.server, email(user or self.github.site.pat), **rights)

    def ask(self, where, text, *replies, user=None):
        """Mention Junior, and wait until its work has stopped. Gives the comment."""
        self.model.script(*replies)
        comment = self.github.mention(where, text, user)
        self.settle()
        return comment

    def use(self, where, *calls):
        """Have the model make those calls, and give their results."""
        self.ask(where, "Go.", Say(calls=calls), "Done.")
        return tool_calls.words(self.model.requests[-1])[-len(calls) :]

    def watch_with_another(self, issue):
        """Pat and a new member each ask there, and make a Watch. Gives that member."""
        self.ask(issue, "one", "One.")
        self.ask(issue, "two", "Two.", user=(sam := self.member(issue.repository)))
        for user in (self.github.site.pat, sam):
            watch = {"resource": f"github:{issue.repository.full_name}#1", "instructions": f"Tell {user.login}."}
            self.client(user).http.post(
                f"/api/conversations/{self.id_of(issue)}/watches", json=watch
            ).raise_for_status()
        return sam

    def settle(self):
        """Wait until every webhook is taken in, and no Turn runs or is due."""

        def is_quiet(session):
            return inbox.is_empty(session) and not turns.at_work(session, ConversationRow.due_at.is_not(None))

        self.github.settle()
        waiting.until(lambda: self.deployment.database.transact(is_quiet), "Junior to be done")
        self.github.settle()

    def taken_in(self):
        waiting.until(lambda: self.deployment.database.transact(inbox.is_empty), "the inbox to be empty")

    def conversation_ids(self, issue):
        return self.deployment.database.transact(issues.all_at, issue.repository.id, issue.number)

    def id_of(self, issue):
        [conversation_id] = self.conversation_ids(issue)
        return conversation_id

    def said(self, where):
        """The App's comments there, as their readers see them."""
        bodies = [each.body for each in self.github.replies(where)]
        assert all(map(markers.of, bodies))
        return [body.rpartition("\n\n<!--")[0] for body in bodies]

    def stored(self, issue):
        """All that the Conversation's Steps and Messages hold."""
        conversation_id = self.id_of(issue)
        found = self.deployment.database.transact(steps.after, conversation_id, 0)
        return "\n".join(map(wire.dumps, [*found, *self.client().messages(conversation_id)]))


def email(user):
    return f"{user.login}@example.com"


def add_plugin(deployment):
    shutil.copytree(apis.SHIPPED / "github", deployment.folder / "app/plugins/github")


@contextmanager
def running(folder, model, github, database_url=None, files=None, **settings):
    with Deployment(folder, model.settings, database_url) as deployment:
        add_plugin(deployment)
        for path, text in (files or {}).items():
            deployment.write(path, text)
        yield Office(deployment, github, model).serve(**settings)
