"""With whose rights a Run's tools act."""

from junior.agent.run import AgentRun
from junior.contract import LocalSource
from junior.store import tokens
from junior.store.access import Caller, Forbidden
from junior.store.session import Session


def of(session: Session, run: AgentRun) -> Caller | None:
    """None for a wake that speaks for nobody."""
    if run.actor:
        return Caller(run.actor.person_id, tokens.is_admin(session, run.actor.person_id))
    return Caller(None, admin=True) if isinstance(run.source, LocalSource) else None


def require(session: Session, run: AgentRun) -> Caller:
    if caller := of(session, run):
        return caller
    raise Forbidden("This Turn acts for nobody, and only a person may do that.")
