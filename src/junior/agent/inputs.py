"""Moves inputs from the mailbox into a Turn's history: to start it, to steer it, or to resume it."""

import itertools
from collections.abc import Callable, Sequence

from junior import sources
from junior.agent.calls import rulings
from junior.agent.prompt import attachments, channel_part, input_parts, recall, skills, task_part
from junior.agent.prompt.attachments import Readings
from junior.agent.prompt.skills import Skills
from junior.contract import (
    AgentResultInput,
    File,
    InboundMessage,
    MailboxRecord,
    PromptPart,
    RedeliveryInput,
    Remark,
    ReviewInput,
    Source,
    TaskInput,
    TextInput,
    TurnError,
    TurnRecord,
    UserInput,
)
from junior.store.access import public
from junior.store.conversations import (
    askers,
    conversations,
    files,
    mailbox,
    messages,
    review_items,
    steps,
    turn_states,
    turns,
)
from junior.store.db import BadRecord, Session, rows
from junior.store.edits import quotes
from junior.store.people import pending_authorizations, people
from junior.store.slack import accounts
from junior.store.workspaces import entries

HasDelivery = Callable[[Source], bool]
"""Whether a Run for that Source has Delivery in this Conversation. `worker.claims.has_delivery_in` makes it."""


MAX_AUTOMATED_TURNS = 25
_TOO_MANY_AUTOMATED = TurnError(
    code="automation_limit",
    detail=f"Events have started {MAX_AUTOMATED_TURNS} Turns here in a row, so I ignore more until a person writes.",
)


def next_work(
    session: Session,
    conversation_id: str,
    has_delivery: HasDelivery,
    known_skills: Skills,
    readings: Readings,
    embeddings: recall.Embeddings | None = None,
) -> TurnRecord | MailboxRecord | list[File] | recall.Question | None:
    """Start or resume a Turn for the oldest input, if one waits.

    A redelivery needs none: its entry is returned. So are files that must first be read, and added to `readings`,
    and a question whose vector must first be added to `embeddings`.
    """
    while waiting := mailbox.waiting(session, conversation_id):
        first = waiting[0]
        if isinstance(first.input, RedeliveryInput):
            return first
        if turn_id := mailbox.resumed_turn(first.input):
            paused = turns.get(session, turn_id)
            if paused and paused.status == "paused":
                return _resume(session, paused, waiting)
        elif unread := attachments.unread(batch := _batch(first, waiting, has_delivery), readings):
            return unread
        elif question := recall.unembedded(session, batch, embeddings):
            return question
        elif (in_a_row := _count_automated(session, first)) <= MAX_AUTOMATED_TURNS + 1:  # one more posts the notice
            turn = turn_states.start(session, first)
            turn = _add_to_history(session, turn, batch, known_skills, readings, embeddings)
            is_over_limit = in_a_row > MAX_AUTOMATED_TURNS and _is_unattended(session, turn)
            return turn_states.begin_failing(session, turn, _TOO_MANY_AUTOMATED) if is_over_limit else turn
        rows.delete(session, first)  # its Turn ended while it waited, or wakes have been stopped
    return None


def _count_automated(session: Session, first: MailboxRecord) -> int:
    """Count the Turn for this input, and return how many in a row automations have then started."""
    if not isinstance(first.input, TaskInput):
        return 0
    in_a_row = (conversations.lock(session, first.conversation_id).automated_turns or 0) + 1
    conversations.change(session, first.conversation_id, automated_turns=in_a_row)
    return in_a_row


def _is_unattended(session: Session, turn: TurnRecord) -> bool:
    return conversations.lock(session, turn.conversation_id).automated_turns is not None


def steer(
    session: Session, turn: TurnRecord, has_delivery: HasDelivery, known_skills: Skills, readings: Readings
) -> tuple[TurnRecord, list[File]]:
    """Add the waiting inputs with a running Turn's Actor and Delivery to its history, or name files to read first."""
    try:
        batch = _batch(turn, mailbox.waiting(session, turn.conversation_id), has_delivery)
    except BadRecord:
        return turn, []  # this Turn's reply must not go down with that row, which is reported when its own turn comes
    unread = attachments.unread(batch, readings)
    return _add_to_history(session, turn, batch, known_skills, readings) if batch and not unread else turn, unread


def _batch(
    first: TurnRecord | MailboxRecord, waiting: Sequence[MailboxRecord], has_delivery: HasDelivery
) -> list[MailboxRecord]:
    def belongs(entry: MailboxRecord) -> bool:
        return (
            mailbox.resumed_turn(entry.input) is None
            and not isinstance(entry.input, RedeliveryInput)
            and entry.actor_id == first.actor_id
            and has_delivery(entry.source) == has_delivery(first.source)
            and sources.review_thread_id(entry.source) == sources.review_thread_id(first.source)
        )

    return list(itertools.takewhile(belongs, waiting))


def _resume(session: Session, turn: TurnRecord, waiting: Sequence[MailboxRecord]) -> TurnRecord:
    batch = list(itertools.takewhile(lambda entry: mailbox.resumed_turn(entry.input) == turn.turn_id, waiting))
    turn = turn_states.resume(session, turn, batch)
    for entry in batch:
        _show_child_requests(session, turn, entry)
    return _add_to_history(session, turn, batch, {}, {})


def _show_child_requests(session: Session, turn: TurnRecord, entry: MailboxRecord) -> None:
    """Show in the parent's Turn the review items and authorizations that a child waits for. It has no Delivery."""
    if not isinstance(entry.input, AgentResultInput):
        return
    invocation = sources.invocation(entry.source)
    if invocation and (child_turn := turns.get(session, invocation.turn_id)):
        for item in review_items.awaited_by(session, child_turn):
            review_items.announce(session, item, turn.conversation_id, turn.turn_id)
        for authorization in pending_authorizations.of_turn(session, child_turn):
            pending_authorizations.announce(session, authorization, turn.conversation_id, turn.turn_id)


def _add_to_history(
    session: Session,
    turn: TurnRecord,
    batch: Sequence[MailboxRecord],
    known_skills: Skills,
    readings: Readings,
    embeddings: recall.Embeddings | None = None,
) -> TurnRecord:
    """Take inputs out of the mailbox, and store them as one Step with their context, memories, files and skills."""
    actors = people.actors(session, (entry.actor_id for entry in batch))
    texts = [(entry.source, entry.input) for entry in batch if isinstance(entry.input, TextInput)]
    remarks = [remark for _, each in texts for remark in each.context or []] + _overheard(session, turn)
    is_new_work = any(mailbox.resumed_turn(entry.input) is None for entry in batch)
    parts: list[PromptPart] = [*channel_part.parts(session, turn.conversation_id)] if is_new_work else []
    parts += [input_parts.thread_context(remarks)] if remarks else []
    turn = rows.update(session, turn, asker_ids=askers.joined_by(session, turn, batch))
    quoted = [(remark.subject or remark.message_ts, input_parts.remark_tag(remark)) for remark in remarks]
    parts += recall.parts(session, turn, batch, embeddings or {})
    left_out = [name for _, each in texts for name in each.left_out or []]
    if left_out:
        parts.append(input_parts.files_left_out(left_out))
    for source, file in ((source, file) for source, each in texts for file in each.files or []):
        path = entries.attach(session, turn.conversation_id, files.get(session, turn.conversation_id, file.file_id))
        parts += (shown := attachments.parts(file, readings[file.file_id], path))
        left_out += filter(None, [attachments.fault(file, readings[file.file_id])])
        quoted += [(sources.subject(source), part) for part in shown if isinstance(part, str)]
    usable = skills.usable(known_skills, public.rule_for(session, turn.conversation_id))
    named = skills.parts(usable, (each.text for source, each in texts if sources.is_from_person(source)))
    parts += named if named and rulings.policy_allows(session, turn, "loadSkill") else []
    for entry in batch:
        actor = public.actor(session, turn.conversation_id, actors.get(entry.actor_id))
        inbound = InboundMessage(source=entry.source, actor=actor, input=entry.input)
        item = review_items.find(session, entry.input.change.item_id) if isinstance(entry.input, ReviewInput) else None
        setting = task_part.setting(session, turn) if isinstance(entry.input, TaskInput) else None
        if part := input_parts.for_input(inbound, session.now, item, setting):
            parts.append(part)
            quoted += [(sources.subject(entry.source), part)] if isinstance(entry.input, TextInput) else []
        if isinstance(entry.input, TaskInput):
            quoted += [(event.subject, task_part.text_tag(event)) for event in entry.input.events or []]
        mailbox.take(session, entry, turn)
        if sources.is_from_person(entry.source) or isinstance(entry.input, ReviewInput):
            conversations.change(session, turn.conversation_id, automated_turns=None)
    if not parts:
        return turn
    step = steps.append(session, turn, UserInput(type="user_input", parts=parts))
    quotes.index_input_tags(session, step, [(ts, tag) for ts, tag in quoted if ts])
    footnote = " ".join(filter(None, [turn.footnote, attachments.footnote(left_out) if left_out else None]))
    return rows.update(session, turn, checkpoint=step.seq, footnote=footnote or None)


def _overheard(session: Session, turn: TurnRecord) -> list[Remark]:
    if not conversations.get(session, turn.conversation_id).location:
        return []
    newest, left_out = messages.take_unread(session, turn.conversation_id, input_parts.MAX_REMARKS)
    unread = messages.to_api(session, newest)
    outsiders = accounts.non_members(session, {each.actor.person_id for each in unread if each.actor})
    return ([input_parts.remarks_left_out(left_out, newest[0].created_at)] if left_out else []) + [
        Remark(
            author=people.name(each.actor) if each.actor else "a bot",
            text=each.text,
            message_ts=sources.message_ts(each.source) if each.source else None,
            outsider=bool(each.actor and each.actor.person_id in outsiders) or None,
        )
        for each in unread
    ]
