"""The questions that Junior asks of a Source. Each match is exhaustive, so mypy makes a new kind answer them all."""

from junior.contract import AgentInvocationSource, GithubSource, Source


def is_from_person(source: Source) -> bool:
    """Whether a person wrote the input. Only a person's words load a skill or vouch for a URL."""
    match source.kind:
        case "slack" | "github" | "web" | "mcp" | "local":
            return True
        case "resource_event" | "scheduled_task" | "event_task" | "plugin_dispatch" | "agent_invocation":
            return False


def has_delivery(source: Source) -> bool:
    """Whether replies go to the Conversation's Location, if it has one: the required-behaviour matrix, as code."""
    match source.kind:
        case "slack" | "github" | "resource_event" | "scheduled_task" | "event_task" | "plugin_dispatch":
            return True
        case "web" | "mcp" | "local" | "agent_invocation":
            return False


def is_terminal(source: Source) -> bool:
    """Whether the terminal's user wrote the input. Such work has no Actor, and an admin's rights."""
    match source.kind:
        case "local":
            return True
        case "slack" | "github" | "web" | "mcp" | "agent_invocation":
            return False
        case "resource_event" | "scheduled_task" | "event_task" | "plugin_dispatch":
            return False


def is_from_mcp_client(source: Source) -> bool:
    """Whether a program wrote it for a person. Such work never has an admin's rights."""
    match source.kind:
        case "mcp":
            return True
        case "slack" | "github" | "web" | "local" | "agent_invocation":
            return False
        case "resource_event" | "scheduled_task" | "event_task" | "plugin_dispatch":
            return False


def invocation(source: Source) -> AgentInvocationSource | None:
    """The Source itself, if another Conversation's Turn sent the input. A child has the rights of that Turn."""
    match source.kind:
        case "agent_invocation":
            return source
        case "slack" | "github" | "web" | "mcp" | "local":
            return None
        case "resource_event" | "scheduled_task" | "event_task" | "plugin_dispatch":
            return None


def task_id(source: Source) -> str | None:
    """The task whose run this is. A run is cancelled with its task, and may not create, change or start tasks."""
    match source.kind:
        case "scheduled_task" | "event_task":
            return source.task_id
        case "slack" | "github" | "web" | "mcp" | "local":
            return None
        case "resource_event" | "plugin_dispatch" | "agent_invocation":
            return None


def watched_event_id(source: Source) -> str | None:
    """The Event that woke a Watch. Such a wake may read the private channel that it is in."""
    match source.kind:
        case "resource_event":
            return source.event_id
        case "slack" | "github" | "web" | "mcp" | "local":
            return None
        case "scheduled_task" | "event_task" | "plugin_dispatch" | "agent_invocation":
            return None


def dispatch_id(source: Source) -> str | None:
    """The dispatch that asked for the work, which may read public channels and those of the admin who sent it."""
    match source.kind:
        case "plugin_dispatch":
            return source.dispatch_id
        case "slack" | "github" | "web" | "mcp" | "local":
            return None
        case "resource_event" | "scheduled_task" | "event_task" | "agent_invocation":
            return None


def message_ts(source: Source) -> str | None:
    """The Slack message that the input came from."""
    match source.kind:
        case "slack":
            return source.message_ts
        case "github" | "web" | "mcp" | "local" | "agent_invocation":
            return None
        case "resource_event" | "scheduled_task" | "event_task" | "plugin_dispatch":
            return None


def comment(source: Source) -> GithubSource | None:
    """The Source itself, if the input is a comment on GitHub."""
    match source.kind:
        case "github":
            return source
        case "slack" | "web" | "mcp" | "local" | "agent_invocation":
            return None
        case "resource_event" | "scheduled_task" | "event_task" | "plugin_dispatch":
            return None


def review_thread_id(source: Source) -> int | None:
    """The review thread that the reply goes to. Inputs of two threads have two Deliveries, and never share a Turn."""
    return said.thread_id if (said := comment(source)) else None


def subject(source: Source) -> str | None:
    """Names the message or comment that the input came from, whose edits and deletion the history follows."""
    return f"github:{said.comment_kind}:{said.comment_id}" if (said := comment(source)) else message_ts(source)
