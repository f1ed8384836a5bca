"""What a Conversation in a public repository may use. Anyone can read its replies, and put words before its model.

The limits go by the Location and not by the Source, since what a Turn from the web learns stays in the history.
"""

from junior import locations
from junior.contract import ConversationRecord, GithubLocation, Policy, RepositoryRule
from junior.policy import rules
from junior.store.access.actions import FollowHere, UseHere
from junior.store.conversations import conversations
from junior.store.db import Session

PLUGIN = "github"
"""The one plugin that it has by default, with a token that reaches only that repository."""

_OPEN_TOOLS = frozenset(
    {"currentTime", "staySilent", "handOff", "loadSkill", "webFetch", "webSearch", "addReviewItem", "listReviewItems"}
    | {"spawnAgent", "askAdvisor", "messageAgent", "createWatch", "changeWatch", "deleteWatch", "listWatches"}
    | {"bash", "checkCommand", "readFile", "writeFile", "editFile", "searchFiles", "findFiles", "sendFile"}
)


def place_of(root: ConversationRecord) -> GithubLocation | None:
    """A root's issue, if that is in a public repository."""
    return locations.on_github(root.location) if root.visibility == "public" else None


def rule_at(policy: Policy, root: ConversationRecord) -> RepositoryRule | None:
    """What the policy opens to a root in a public repository. None for any other, which has no such limits."""
    return rules.for_repository(policy, place.repository) if (place := place_of(root)) else None


def rule_for(session: Session, conversation_id: str) -> RepositoryRule | None:
    return rule_at(session.policy, conversations.root(session, conversations.get(session, conversation_id)))


def plugins(rule: RepositoryRule) -> list[str]:
    return [PLUGIN, *(rule.plugins or [])]


def refusal(session: Session, action: UseHere | FollowHere) -> str | None:
    if not (place := place_of(action.root)):
        return None
    rule = rules.for_repository(session.policy, place.repository)
    if isinstance(action, FollowHere):
        key, name = "plugins", action.resource.partition(":")[0].lower()
        is_open = action.resource.lower().partition("#")[0] == f"{PLUGIN}:{place.repository.lower()}"
    elif action.plugin:
        key, name = "plugins", action.plugin
        is_open = (name, action.tool) == (PLUGIN, "httpRequest")  # the token of an MCP server cannot be narrowed
    else:
        key, name = "tools", action.tool
        is_open = name in _OPEN_TOOLS and not action.from_app
    if is_open or name.lower() in (vars(rule)[key] or []):
        return None
    return f"{place.repository} is public, and the rule repositories.{place.repository}.{key} does not name {name}."
