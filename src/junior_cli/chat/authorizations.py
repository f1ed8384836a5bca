"""The sign-ins that a Conversation's Turns wait for, as far as they are the terminal's to make."""

from typing import IO

from junior.contract import SignInRecord
from junior.errors import SetupError
from junior.plugins.oauth import authorizations
from junior.store.conversations import conversations, turns
from junior.store.db.session import Session
from junior.store.people import grants, pending_authorizations
from junior_cli.chat.dialogue import Dialogue
from junior_cli.review import items


async def pending(dialogue: Dialogue) -> SignInRecord | None:
    """The oldest, a child's included."""

    def find(session: Session) -> SignInRecord | None:
        children = conversations.children(session, dialogue.conversation_id)
        tree = [dialogue.conversation_id, *(child.conversation_id for child in children)]
        paused = (turn for each in tree for turn in turns.unfinished(session, each))
        found = (authorization for turn in paused for authorization in pending_authorizations.of_turn(session, turn))
        return next((each for each in found if each.holder_id == grants.TERMINAL), None)

    return await dialogue.connections.database.read(find)


async def authorize(dialogue: Dialogue, wanted: SignInRecord, out: IO[str]) -> str | None:
    """However it ends, the Turn is told. Gives the id of the input whose Turn then goes on, if it is here."""
    from junior_cli.connections import browser  # the web server is slow to import

    connections = dialogue.connections
    opening = await connections.database.read(lambda session: items.first_input(session, wanted.turn_id))
    miss = authorizations.expiry(wanted)
    dialogue.interrupted.clear()
    try:
        [service] = connections.services(wanted.plugin, mcp=wanted.mcp)
        await browser.connect(connections, service, out, dialogue.interrupted)
    except (SetupError, conversations.NotFound) as error:
        miss = authorizations.Failure(
            "failed", str(error).rstrip(".") if isinstance(error, SetupError) else "The plugin is gone"
        )
    dialogue.interrupted.clear()
    await connections.database.write(lambda session: authorizations.settle(session, wanted.sign_in_id, miss))
    return opening.message_id if opening and opening.conversation_id == dialogue.conversation_id else None
