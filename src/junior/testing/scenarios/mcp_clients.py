"""A scenario's inputs from MCP clients, each with a person's API token."""

from junior.contract import MessageSent, ReplyReport, TurnsCancelled, Visibility
from junior.testing.scenarios import actors
from junior.testing.scenarios.environment import Environment


class McpClients:
    def __init__(self, env: Environment) -> None:
        self._env = env
        self.unchecked: dict[str, str | None] = {}
        """Each Message whose reply is still to be checked, with its writer."""

    def send(self, actor: str | None, conversation_id: str | None, text: str, visibility: Visibility | None) -> str:
        """Give the Conversation's id. Without one, this starts a Conversation."""
        where = {"conversationId": conversation_id} if conversation_id else {"visibility": visibility}
        arguments = {"text": text} | {name: value for name, value in where.items() if value}
        sent = self._env.client(actor).call_tool(MessageSent, "sendMessage", arguments)
        self.unchecked[sent.message_id] = actor
        self._env.ensure_worker()
        return sent.conversation_id

    def stop(self, actor: str | None, conversation_id: str) -> None:
        self._env.client(actor).call_tool(TurnsCancelled, "stopTurn", {"conversationId": conversation_id})

    def check(self, conversation_id: str) -> None:
        """Check that `waitForReply` tells each writer what is stored, now that Junior is idle."""
        for message_id, actor in self.unchecked.items():
            if actors.name(actor or "") in self._env.disabled:
                continue
            client = self._env.client(actor)
            asked = {"conversationId": conversation_id, "messageId": message_id, "timeoutSeconds": 0}
            told = client.call_tool(ReplyReport, "waitForReply", asked)
            messages = client.messages(conversation_id)
            own, *later = messages[[each.message_id for each in messages].index(message_id) :]
            said = [each.text for each in later if (each.turn_id, each.role) == (own.turn_id, "assistant")]
            statuses = [turn.status for turn in client.turns(conversation_id) if turn.turn_id == own.turn_id]
            stored = next(iter(statuses), "queued"), said[-1] if said else None
            assert (told.status, told.reply) == stored, f"`waitForReply` gave {told!r}, but the database has {stored}"
        self.unchecked.clear()
