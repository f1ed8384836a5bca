"""A scenario's plugin authorizations. The person takes their link from where Junior gave it, and from nowhere else."""

import html
import re

import httpx2
from yarl import URL

from junior.contract import Message, ScenarioSignIn, SignInPage, SignInRecord
from junior.store.people import grants, pending_authorizations, people
from junior.testing import waiting
from junior.testing.oauth import FakeOauth
from junior.testing.scenarios import actors
from junior.testing.scenarios.environment import Environment
from junior.testing.slack import FakeSlack


def connect(
    env: Environment, oauth: FakeOauth, messages: list[Message], answer: ScenarioSignIn, *, on_github: bool
) -> None:
    """Answer the oldest request that those Messages announce. The callback is called twice, and must work once."""
    database = env.deployment.database
    announced = {message.sign_in_id: message for message in messages if message.sign_in_id}
    found = database.transact(lambda session: [pending_authorizations.find(session, each) for each in announced])
    pending = next(filter(None, found), None)
    assert pending, "No Turn waits for a sign-in"
    if pending.holder_id == grants.TERMINAL:
        assert answer != "forward", "The terminal's link leads back to its own machine, so it cannot be forwarded"
        _in_terminal(env, oauth, pending, answer)
    else:
        actor = database.transact(people.actor, pending.holder_id)
        assert actor
        name = actors.name(actor.email or "")
        user = None
        if announced[pending.sign_in_id].delivered_at and not on_github:
            users = [each for each in env.slack.workspace.users.values() if each.email == actor.email]
            user = next((each for each in users if links_for(env.slack, each.id)), None)
            links = links_for(env.slack, user.id) if user else []
        else:
            links = [each.url for each in env.client(name).fetch(SignInPage, "/api/sign-ins").items]
        assert links, f"{name} was given no link"
        account = {"agree": name, "refuse": None, "forward": "someone-else"}[answer]
        page = _call_callback(env, oauth.visit(links[-1], account), 200 if answer == "refuse" else 202)
        if answer == "agree" and user:
            env.slack.command(f"confirm {confirmation_code(page)}", user)
        elif answer == "agree":
            env.client(name).http.post("/api/sign-ins/confirm", json={"code": confirmation_code(page)})
        if answer == "agree":
            waiting.until(
                lambda: not database.transact(pending_authorizations.find, pending.sign_in_id), "a connection"
            )
    env.ensure_worker()


def links_for(slack: FakeSlack, user_id: str) -> list[str]:
    """The authorization links that only this user can see."""
    workspace = slack.workspace
    direct = [each for each in workspace.channels.values() if each.kind == "im" and user_id in each.members]
    notes = [note["text"] for note in workspace.ephemerals if note["user"] == user_id]
    return links_in("\n".join([*notes, *(post.text for each in direct for post in slack.replies(each))]))


def links_in(slack_text: str) -> list[str]:
    return [html.unescape(url) for url in re.findall(r"<(https?://[^|>]+)\|Sign in", slack_text)]


def confirmation_code(page: str) -> str:
    """The code on the page that a browser gets if it is not logged in."""
    found = re.search(r"\b[A-Z0-9]{4}-[A-Z0-9]{4}-[A-Z0-9]{4}\b", page.partition("<pre")[2])
    assert found, f"The page shows no confirmation code:\n{page}"
    return found[0]


def _call_callback(env: Environment, callback: str, status: int) -> str:
    """Call the callback from two browsers that are not logged in, and give the first one's page."""
    # After a restart the server has another port, which a real one's address would hide.
    url = env.client(None).http.base_url.join(URL(callback).raw_path_qs)
    pages = [httpx2.get(url, trust_env=False, verify=False, timeout=waiting.PATIENCE) for _ in range(2)]
    statuses = [page.status_code for page in pages]
    assert statuses == [status, 400], f"The callback answered {statuses}"
    return pages[0].text


def _in_terminal(env: Environment, oauth: FakeOauth, pending: SignInRecord, answer: ScenarioSignIn) -> None:
    command = env.deployment.start("connections", "link", pending.plugin)
    [link] = waiting.until(lambda: re.findall(r"http\S+(?=\n)", command.stdout), lambda: f"a link\n{command.log}")
    httpx2.get(oauth.visit(link, grants.TERMINAL if answer == "agree" else None), trust_env=False).raise_for_status()
    assert (command.wait().returncode == 0) == (answer == "agree"), command.log
