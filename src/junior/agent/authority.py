"""Decides with whose rights a Run's tools act."""

from dataclasses import replace

from junior import sources
from junior.agent.run import AgentRun
from junior.contract import DispatchRecord, Source, TurnRecord
from junior.store import access
from junior.store.access import Caller, Forbidden
from junior.store.conversations import askers, turns
from junior.store.db import Session, rows


def originating_source(session: Session, run: AgentRun | TurnRecord) -> Source:
    """The Source that set this work going. For a child, it is that of the parent's Turn."""
    invocation = sources.invocation(run.source)
    asker = turns.get(session, invocation.turn_id) if invocation else None
    return asker.source if asker else run.source


def caller_for(session: Session, run: AgentRun) -> Caller | None:
    """Whose rights a Run has, or None for a wake that speaks for nobody. Raises `NotMember`."""
    if not run.actor:
        return caller_without_actor(session, run)
    caller = access.caller(session, run.actor.person_id)
    turn = turns.get(session, run.turn_id) if caller.admin else None
    # A client that may not read something must not be able to have Junior read it.
    return replace(caller, admin=False) if turn and askers.has_mcp_input(session, turn) else caller


def reader_for(session: Session, run: AgentRun) -> Caller:
    """Whose channels a Run may read. A dispatch acts for nobody, but may read what the admin who sent it could."""
    dispatch_id = sources.dispatch_id(originating_source(session, run))
    dispatch = rows.get(session, DispatchRecord, dispatch_id) if dispatch_id else None
    if dispatch and dispatch.creator_id:
        return access.caller(session, dispatch.creator_id)
    return caller_for(session, run) or access.NOBODY


def caller_without_actor(session: Session, run: AgentRun | TurnRecord) -> Caller | None:
    """The terminal, for its own work, until a Watch or an answer of someone else's has joined the Turn."""
    turn = turns.get(session, run.turn_id) if sources.is_terminal(originating_source(session, run)) else None
    return access.TERMINAL if turn and askers.first_person(session, turn) is None else None


def require_caller(session: Session, run: AgentRun) -> Caller:
    if caller := caller_for(session, run):
        return caller
    raise Forbidden("This Turn acts for nobody, and only a person may do that.")
