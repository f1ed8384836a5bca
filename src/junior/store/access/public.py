"""What a Conversation in a public repository may use. Anyone can read its replies, and put words before its model.

The limits go by the Location and not by the Source, since what a Turn from the web learns stays in the history.
"""

from junior import locations
from junior.contract import (
    Actor,
    ConversationRecord,
    Destination,
    Location,
    Policy,
    RepositoryRule,
    Visibility,
)
from junior.policy import rules
from junior.store.access.actions import FollowHere, UseHere
from junior.store.conversations import conversations
from junior.store.db import Session
from junior.store.github import accounts

PLUGIN = "github"
"""The one plugin that it has by default, with a token that reaches only that repository."""

_OPEN_TOOLS = frozenset(
    {"currentTime", "staySilent", "handOff", "loadSkill", "webFetch", "webSearch", "addReviewItem", "listReviewItems"}
    | {"spawnAgent", "askAdvisor", "messageAgent", "createWatch", "changeWatch", "deleteWatch", "listWatches"}
    | {"bash", "checkCommand", "readFile", "writeFile", "editFile", "searchFiles", "findFiles", "sendFile"}
)


def repository_of(place: Location | Destination | None, visibility: Visibility | None) -> str | None:
    """The name of the repository that holds a place, if that is public."""
    return locations.repository(place) if place and visibility == "public" else None


def rule_at(policy: Policy, root: ConversationRecord) -> RepositoryRule | None:
    """What the policy opens to a root in a public repository. None for any other, which has no such limits."""
    return rules.for_repository(policy, name) if (name := repository_of(root.location, root.visibility)) else None


def rule_for(session: Session, conversation_id: str) -> RepositoryRule | None:
    return rule_at(session.policy, conversations.root(session, conversations.get(session, conversation_id)))


def plugins(rule: RepositoryRule) -> list[str]:
    return [PLUGIN, *(rule.plugins or [])]


def opens_tool(rule: RepositoryRule, name: str, *, from_app: bool) -> bool:
    return (name in _OPEN_TOOLS and not from_app) or name.lower() in (rule.tools or [])


def actor(session: Session, conversation_id: str, known: Actor | None) -> Actor | None:
    """A person as that Conversation may name them. In a public repository, that is only by their GitHub account."""
    if known is None or rule_for(session, conversation_id) is None:
        return known
    if not (account := accounts.of_person(session, known.person_id)):
        return Actor(person_id=known.person_id, name="A member of the team")
    address = f"{account.user_id}+{account.login}@users.noreply.github.com"
    return Actor(person_id=known.person_id, name=account.login, email=address, timezone=known.timezone)


def refusal(session: Session, action: UseHere | FollowHere) -> str | None:
    if not (repository := repository_of(action.place, action.visibility)):
        return None
    rule = rules.for_repository(session.policy, repository)
    if isinstance(action, FollowHere):
        key, name = "plugins", action.resource.partition(":")[0].lower()
        is_open = action.resource.lower().partition("#")[0] == f"{PLUGIN}:{repository.lower()}"
    elif action.plugin:
        key, name = "plugins", action.plugin
        is_open = (name, action.tool) == (PLUGIN, "httpRequest")  # the token of an MCP server cannot be narrowed
    else:
        key, name = "tools", action.tool
        is_open = opens_tool(rule, name, from_app=action.from_app)
    if is_open or name.lower() in (vars(rule)[key] or []):
        return None
    return f"{repository} is public, and the rule repositories.{repository}.{key} does not name {name}."
