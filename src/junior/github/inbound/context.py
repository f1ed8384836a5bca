"""What the model is given around a mention: the issue, the comments that it has not read, and the place in the diff."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from junior import sources
from junior.agent.prompt.input_parts import MAX_REMARKS, RUNTIME_AUTHOR
from junior.contract import GithubCommentKind, GithubSource, Remark, TextInput
from junior.github import markers, payloads
from junior.github.inbound import events, mentions
from junior.github.repositories import Repository
from junior.security import secrets
from junior.store.conversations import mailbox, messages
from junior.store.db import Session
from junior.store.edits import quotes
from junior.store.github import accounts

TITLE = "github:title"
"""The subject of an issue's title, which its description does not hold."""

_COMMENT_CHARACTERS, _DESCRIPTION_CHARACTERS = 4_000, 20_000
_HUNK_CHARACTERS = 2_500


@dataclass(frozen=True)
class Said:
    source: GithubSource
    comment: payloads.Comment

    @property
    def subject(self) -> str:
        return str(sources.subject(self.source))


@dataclass(frozen=True)
class Surroundings:
    repository: Repository
    issue: payloads.Issue
    asked: Said
    earlier: list[Said]
    """Oldest first."""
    has_more: bool


async def read(repository: Repository, issue: payloads.Issue, asked: Said) -> Surroundings:
    kinds: list[GithubCommentKind] = (
        ["issue_comment", "review", "review_comment"] if issue.is_pull else ["issue_comment"]
    )
    said: list[Said] = []
    has_more = False
    for kind in kinds:
        found, is_cut = await repository.newest(issue.number, kind)
        said += [Said(events.source_of(kind, each), each) for each in found if each.body and each.created_at]
        has_more |= is_cut
    until = asked.comment.updated_at or asked.comment.created_at  # an edit may have added the mention
    earlier = [each for each in said if not (until and each.comment.created_at and each.comment.created_at > until)]
    earlier.sort(key=lambda each: (each.comment.created_at, each.comment.id))
    return Surroundings(repository, issue, asked, [each for each in earlier if not _is_next(each, asked)], has_more)


def remarks(session: Session, conversation_id: str, around: Surroundings, app: payloads.App) -> list[Remark]:
    """Call it under the Conversation's lock. Each comment is given once."""
    given, issue = {*given_subjects(session, conversation_id), around.asked.subject}, around.issue
    new = [each for each in around.earlier if each.subject not in given]
    replies = {each.subject: markers.message_id(marker) for each in new if (marker := _marker(each.comment, app))}
    found = messages.with_ids(session, list(replies.values()))
    in_history = {each.message_id for each in found if each.conversation_id == conversation_id}
    new = [each for each in new if replies.get(each.subject) not in in_history]
    thread_id, newest = around.asked.source.thread_id, {each.subject for each in new[-MAX_REMARKS:]}
    shown = [each for each in new if each.subject in newest or (thread_id and each.source.thread_id == thread_id)]
    description = Said(events.source_of("description", issue), issue)
    opening = [description] if issue.body and description.subject not in given else []
    members = accounts.linked(session, {each.comment.user.id for each in [description, *shown] if each.comment.user})
    title = _remark(description, app, members).model_copy(update={"subject": TITLE, "text": title_text(issue)})
    left_out = Remark(author=RUNTIME_AUTHOR, text="Older comments are left out here. They are on GitHub.")
    return [
        *([] if TITLE in given else [title]),
        *(_remark(each, app, members) for each in opening),
        *([left_out] if around.has_more or len(shown) < len(new) else []),
        *(_remark(each, app, members) for each in shown),
        *(Remark(author=RUNTIME_AUTHOR, text=text) for text in _facts(around)),
    ]


def title_text(issue: payloads.Issue) -> str:
    return secrets.redact(f"Title: {issue.title or ''}")


def remark_text(kind: GithubCommentKind, body: str) -> str:
    text = secrets.redact(mentions.visible(body))
    limit = _DESCRIPTION_CHARACTERS if kind == "description" else _COMMENT_CHARACTERS
    return text[:limit] + ("… [Cut. The rest is on GitHub.]" if text[limit:] else "")


def _is_next(said: Said, asked: Said) -> bool:
    """Whether it came after the mention, within the same second."""
    is_later = said.source.comment_kind == asked.source.comment_kind and said.comment.id > asked.comment.id
    return is_later and said.comment.created_at == asked.comment.created_at


def given_subjects(session: Session, conversation_id: str) -> Iterator[str | None]:
    """The subjects that the history holds, or will. A purge empties it, so the next mention reads the issue again."""
    yield from (quote.subject for quote in quotes.of_inputs(session, conversation_id))
    for entry in mailbox.new_work(session, conversation_id):
        yield sources.subject(entry.source)
        if isinstance(entry.input, TextInput):
            yield from (remark.subject for remark in entry.input.context or [])


def _marker(comment: payloads.Comment, app: payloads.App) -> str | None:
    return markers.of(comment.body) if comment.user and app.is_author(comment.user.login) else None


def _remark(said: Said, app: payloads.App, members: Collection[int]) -> Remark:
    comment, user = said.comment, said.comment.user
    is_own = user is not None and app.is_author(user.login)
    name = "you" if is_own else f"@{user.login}" if user else "a deleted account"
    where = {
        "description": ", in the description",
        "review": f", in a review ({(comment.state or 'commented').lower()})",
        "review_comment": f", at {_place(comment)}",
    }.get(said.source.comment_kind, "")
    return Remark(
        author=secrets.redact(name + where),
        text=remark_text(said.source.comment_kind, comment.body or ""),
        subject=said.subject,
        outsider=not (is_own or (user and user.id in members)) or None,
    )


def _facts(around: Surroundings) -> Iterator[str]:
    issue, asked, repository = around.issue, around.asked.comment, around.repository
    noun, state = "pull request" if issue.is_pull else "issue", "merged" if issue.merged else issue.state
    readers = "anyone" if repository.facts.visibility == "public" else "all who can read the repository"
    facts = [
        f"{f'@{asked.user.login}' if asked.user else 'Someone'} has mentioned you on GitHub, in the {noun} "
        f"{repository.facts.full_name}#{issue.number}, which is {state}.",
        f"Your reply is posted there as a comment, for {readers} to read.",
    ]
    if issue.is_pull:
        facts.append(f"Its commit is {issue.head_sha}, on the branch {issue.head_branch}, for {issue.base_branch}.")
    if repository.is_from_fork(issue):
        facts.append("That branch is in a fork, so the commands in your sandbox have no credentials.")
    yield " ".join(facts)
    if asked.diff_hunk:
        hunk = secrets.redact(asked.diff_hunk)[-_HUNK_CHARACTERS:]
        yield f"The mention is in a review thread at {_place(asked)}. The diff up to that line:\n{hunk}"


def _place(comment: payloads.Comment) -> str:
    line, side = comment.line or comment.original_line, " of the old file" if comment.side == "LEFT" else ""
    lines = f"lines {comment.start_line} to {line}" if comment.start_line and comment.line else f"line {line}"
    outdated = "" if comment.line else ", in an earlier commit"
    return f"{comment.path}, {lines}{side}{outdated}" if line else str(comment.path)
