"""The Conversations at issues and pull requests, which follow their repository's name and privacy."""

from junior import locations
from junior.contract import (
    ConversationRecord,
    GithubDestination,
    GithubIssueRecord,
    GithubLocation,
    TaskRecord,
    Visibility,
)
from junior.store import audit
from junior.store.conversations import conversations
from junior.store.db import Session, ids, rows
from junior.store.edits import citations
from junior.store.tables import ConversationRow, GithubIssueRow, TaskRow

TURNED_PUBLIC = "Its repository has become public"


def lane(repository_id: int, number: int) -> str:
    """Names an issue: its lane in the inbox, and the `thread_key` of the Conversation that its comments go to."""
    return f"github:{repository_id}:{number}"


def repository_id(place: GithubLocation | GithubDestination) -> int:
    return int(locations.channel_id(place).removeprefix(locations.REPOSITORY_PREFIX))


def conversation_of(session: Session, place: GithubLocation) -> ConversationRecord | None:
    return conversations.of_thread(session, lane(repository_id(place), place.number))


def all_at(session: Session, repository_id: int, number: int) -> list[str]:
    """The issue's Conversation, those that it had before, and tasks' runs there. They are in the order of locks."""
    here = GithubIssueRow.repository_id == repository_id, GithubIssueRow.number == number
    return sorted(rows.scalars(session, GithubIssueRow.conversation_id, *here))


def open_conversation(
    session: Session, place: GithubLocation, visibility: Visibility, creator_id: str | None, *, from_fork: bool = False
) -> ConversationRecord:
    """Lock the issue's Conversation, or start it. Once a repository is public, a private history is left behind."""
    key, found = lane(repository_id(place), place.number), conversation_of(session, place)
    if found and visibility == "public" and conversations.lock(session, found.conversation_id).visibility != "public":
        is_it = ConversationRow.conversation_id == found.conversation_id
        rows.update_where(session, {ConversationRow.thread_key: None}, is_it)  # at once, since the key is unique
        found = None
    found = found or conversations.create(
        session, f"github:{ids.new('c')}", creator_id=creator_id, location=place, visibility=visibility, thread_key=key
    )
    note(session, found.conversation_id, place, from_fork=from_fork)
    return conversations.lock(session, found.conversation_id)


def note(session: Session, conversation_id: str, place: GithubLocation, *, from_fork: bool) -> None:
    issue = GithubIssueRecord(
        conversation_id=conversation_id,
        repository_id=repository_id(place),
        repository=place.repository,
        number=place.number,
    )
    rows.insert_if_new(session, issue)
    if from_fork:
        note_fork(session, conversation_id, place.repository)


def note_fork(session: Session, conversation_id: str, repository: str) -> None:
    """Mark a tree as having code from a fork of that repository. The first mark stays."""
    root = conversations.root(session, conversations.lock(session, conversation_id))
    conversations.change(session, root.conversation_id, fork_of=root.fork_of or repository)


def find(session: Session, conversation_id: str) -> GithubIssueRecord | None:
    return rows.get(session, GithubIssueRecord, conversation_id)


def has_fork(session: Session, conversation_id: str) -> bool:
    return conversations.root(session, conversations.get(session, conversation_id)).fork_of is not None


def fork_origin(session: Session, conversation_id: str) -> str | None:
    """The repository from whose fork a tree has code. An issue of which GitHub has yet to say counts as a fork's."""
    root = conversations.root(session, conversations.get(session, conversation_id))
    place = locations.on_github(root.location)
    return root.fork_of or (place.repository if place and not find(session, root.conversation_id) else None)


def follow_repository(session: Session, place: GithubLocation, visibility: Visibility) -> None:
    """Give the repository's Conversations and tasks its present name, and hide them with it. Call it before locking."""
    named = {"repository": place.repository, "team_id": place.team_id}
    in_repository = GithubIssueRow.repository_id == repository_id(place)
    order = [GithubIssueRow.conversation_id]
    for issue in rows.where(
        session, GithubIssueRecord, in_repository, GithubIssueRow.repository != place.repository, order_by=order
    ):
        origin = conversations.lock(session, issue.conversation_id).fork_of
        origin = place.repository if origin and origin.lower() == issue.repository.lower() else origin
        moved = rows.changed(place, number=issue.number)
        conversations.change(session, issue.conversation_id, location=moved, fork_of=origin)
        rows.update(session, issue, repository=place.repository)
    for task in rows.where(session, TaskRecord, TaskRow.channel_id == place.channel_id):
        assert isinstance(task.destination, GithubDestination), "its channel_id comes from its Destination"
        task = rows.update(session, task, destination=task.destination.model_copy(update=named))
        if (task.status, task.visibility, visibility) == ("active", "private", "public"):
            _pause_private(session, task)
    if visibility == "private":
        make_private(session, repository_id(place))


def _pause_private(session: Session, task: TaskRecord) -> None:
    """Its instructions were written in private, so they stay private until its Actor resumes it."""
    rows.update(session, task, status="paused", next_run_at=None, reason=TURNED_PUBLIC)
    audit.add(session, "task.paused", None, person_id=task.creator_id, object_id=task.task_id, detail=TURNED_PUBLIC)


def make_private(session: Session, repository_id: int, number: int | None = None) -> None:
    """Hide a repository's Conversations, or one issue's. Nothing does the opposite: they may come to hold secrets."""
    here = [GithubIssueRow.repository_id == repository_id, *([GithubIssueRow.number == number] if number else [])]
    if not number:
        of_repository = TaskRow.channel_id == f"{locations.REPOSITORY_PREFIX}{repository_id}"
        rows.update_where(session, {TaskRow.visibility: "private"}, of_repository, TaskRow.visibility == "public")
    here += [ConversationRow.conversation_id == GithubIssueRow.conversation_id, ConversationRow.visibility == "public"]
    for conversation_id in sorted(rows.scalars(session, GithubIssueRow.conversation_id, *here)):
        conversations.change(session, conversation_id, visibility="private")
        citations.withdraw(session, conversation_id, citations.OTHER_READERS)
