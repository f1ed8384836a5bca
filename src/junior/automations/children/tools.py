"""The tools by which an agent starts children and an advisor, and talks with them."""

import hashlib
from typing import Annotated

from pydantic import Field

from junior.agent.run import AgentRun
from junior.agent.tool import Commit, Tool, ToolError, builtin
from junior.contract import AgentMessageInput, ConversationId, ConversationRecord, InboundMessage, TextInput, TurnRecord
from junior.sandbox.sandbox import Sandboxes
from junior.settings import Settings
from junior.store.conversations import children, conversations, mailbox, turns
from junior.store.db import Session, ids, rows
from junior.store.workspaces import entries

_MAX_CHILDREN = 8

Text = Annotated[str, Field(pattern=r"\S")]


def tools(sandboxes: Sandboxes, settings: Settings) -> list[Tool]:
    timeout = settings.junior_turn_seconds  # the workspace is stored first

    @builtin("spawnAgent", atomic=True, guarded=False, ordered=True, timeout=timeout)
    async def spawn_agent(
        run: AgentRun, task: Text, name: Annotated[str, Field(max_length=80)] | None = None
    ) -> Commit:
        """Start a child agent on a task, and return at once. It has a copy of your files, and knows only `task`."""
        await sandboxes.of(run).save()
        return Commit(lambda session: _start_child(session, run, ids.new("c"), name, task))

    @builtin("askAdvisor", atomic=True, guarded=False, ordered=True, timeout=timeout)
    async def ask_advisor(run: AgentRun, question: Text) -> Commit:
        """Ask a stronger model about a hard problem. It is a child that remembers only what you asked it before."""
        advisor_id = f"advisor:{hashlib.sha256(run.conversation_id.encode()).hexdigest()[:24]}"
        await sandboxes.of(run).save()
        return Commit(lambda session: _start_child(session, run, advisor_id, "advisor", question, advisor=True))

    return [spawn_agent, ask_advisor, message_agent]


@builtin("messageAgent", atomic=True, guarded=False)
async def message_agent(run: AgentRun, text: Text, child: ConversationId | None = None) -> Commit:
    """Send a message to the child with that conversationId or, without `child`, to your parent."""

    def send(session: Session) -> str:
        sender, turn = conversations.lock(session, run.conversation_id), _turn(session, run)
        visibility = conversations.root(session, sender).visibility or "private"
        message = AgentMessageInput(type="agent_message", text=text, visibility=visibility)
        if sender.parent_conversation_id and child in (None, sender.parent_conversation_id):
            return _send_to_parent(session, turn, message)
        found = conversations.find(session, child) if child else None
        if found is None or found.parent_conversation_id != sender.conversation_id:
            raise ToolError("Give `child` the conversationId of one of your children.")
        _send_to_child(session, run, found, message)
        return "Sent. Its answer will come as <agent-result>."

    return Commit(send)


def _start_child(
    session: Session, run: AgentRun, child_id: str, name: str | None, task: str, *, advisor: bool = False
) -> dict[str, str]:
    if conversations.lock(session, run.conversation_id).parent_conversation_id:
        raise ToolError("A child agent cannot start another. Do the work yourself.")
    child = conversations.create(session, child_id, parent_conversation_id=run.conversation_id)
    title = child.title or conversations.title_from(task)
    conversations.change(session, child_id, name=name, title=title, advisor=advisor or None)
    if not turns.unfinished(session, child_id):  # an advisor that is at work keeps the files that it has
        entries.copy_to_child(session, run.conversation_id, child_id)
    _send_to_child(session, run, child, TextInput(type="text", text=task))
    return {"conversationId": child_id, "status": "started"}


def _send_to_child(
    session: Session, run: AgentRun, child: ConversationRecord, body: TextInput | AgentMessageInput
) -> None:
    if len({*children.at_work(session, run.conversation_id), child.conversation_id}) > _MAX_CHILDREN:
        raise ToolError(f"{_MAX_CHILDREN} children are at work already. Wait for the result of one.")
    turn = _turn(session, run)
    inbound = InboundMessage(source=children.source(turn), actor=run.actor, input=body)
    rows.update(
        session, turn, awaiting=[*(turn.awaiting or []), mailbox.admit(session, child.conversation_id, inbound)]
    )


def _send_to_parent(session: Session, turn: TurnRecord, message: AgentMessageInput) -> str:
    askers = children.askers(session, turn)
    if not askers:
        raise ToolError("No Turn of your parent waits for you, so it would not read that.")
    asker, _ = askers[-1]
    inbound = InboundMessage(source=children.source(turn), input=rows.changed(message, turn_id=asker.turn_id))
    mailbox.admit_resume(session, asker.conversation_id, inbound)
    return "Sent."


def _turn(session: Session, run: AgentRun) -> TurnRecord:
    turn = turns.get(session, run.turn_id)
    assert turn, "a Run has a Turn"
    return turn
