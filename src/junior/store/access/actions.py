"""What a caller may ask to do. `decisions.refusal` has an arm for each."""

from dataclasses import dataclass

from junior.contract import (
    ConversationRecord,
    Destination,
    Location,
    MemoryRecord,
    ReviewItemRecord,
    Source,
    TaskRecord,
    TurnRecord,
    Visibility,
)


@dataclass(frozen=True)
class Administer:
    """Send Events and dispatches, manage people, admins' tokens and budgets, and read the audit log."""


@dataclass(frozen=True)
class Ask:
    """Have a Turn work for oneself in that channel, or in none."""

    channel_id: str | None


@dataclass(frozen=True)
class UseTool:
    name: str
    channel_id: str | None
    has_other_guard: bool = False
    """Whether an outsider's call is left to its plugin's rule, or to an admin's approval."""


@dataclass(frozen=True)
class DoByHand:
    """Do a tool's job through a route or a page, where nobody else can be asked to approve it."""

    tool: str
    channel_id: str | None


@dataclass(frozen=True)
class UsePlugin:
    name: str
    channel_id: str | None


@dataclass(frozen=True)
class UseHere:
    """Use a tool or a plugin in a Conversation, whoever asks. A public repository has fewer."""

    place: Location | None
    visibility: Visibility | None
    tool: str
    plugin: str | None = None
    from_app: bool = False


@dataclass(frozen=True)
class FollowHere:
    """Bring the Events of a resource to a Conversation or a task in that place, whoever asks."""

    place: Location | Destination | None
    visibility: Visibility | None
    resource: str


@dataclass(frozen=True)
class Follow:
    """Hear the Events of a resource. They come from the plugin that it names before its colon."""

    resource: str
    channel_id: str | None


@dataclass(frozen=True)
class Open:
    """Read a Conversation, write to it, stop it, and act on its review items."""

    conversation: ConversationRecord


@dataclass(frozen=True)
class Erase:
    root: ConversationRecord


@dataclass(frozen=True)
class Resume:
    """Give a paused Turn the outcome that it waits for."""

    turn: TurnRecord


@dataclass(frozen=True)
class Approve:
    """Let the call of a review item run, or answer the question that the call's MCP server asks."""

    item: ReviewItemRecord


@dataclass(frozen=True)
class Refuse:
    item: ReviewItemRecord


@dataclass(frozen=True)
class Forget:
    memory: MemoryRecord


@dataclass(frozen=True)
class FinishAuthorization:
    """Come back from a plugin's authorization page in a browser that is logged in."""

    owner_id: str | None
    """The person for whom the link was made, or None for the terminal."""


@dataclass(frozen=True)
class SeeTask:
    task: TaskRecord


@dataclass(frozen=True)
class ChangeTask:
    """Edit, resume or run a task."""

    task: TaskRecord


@dataclass(frozen=True)
class StopTask:
    """Pause or delete a task."""

    task: TaskRecord


@dataclass(frozen=True)
class UseDestination:
    """Make a channel the Destination of a task or a Watch, or have Junior post there."""

    channel_id: str
    visibility: Visibility
    has_joined: bool
    """Whether the caller is in the channel, if that is public. Only the members of private channels are stored."""


@dataclass(frozen=True)
class ReadChannel:
    """Read a channel with a tool."""

    channel_id: str
    visibility: Visibility
    is_current: bool
    """Whether it is the channel of the Run's own Location."""
    origin: Source


@dataclass(frozen=True)
class ReadFile:
    """Read a file that is shared in that channel."""

    channel: ReadChannel
    is_handed_over: bool
    """Whether the caller forwards it or links to it in a direct message, where nobody else reads along."""


Action = (
    Administer
    | Ask
    | UseTool
    | DoByHand
    | UsePlugin
    | UseHere
    | FollowHere
    | Follow
    | Open
    | Erase
    | Resume
    | Approve
    | Refuse
    | Forget
    | FinishAuthorization
    | SeeTask
    | ChangeTask
    | StopTask
    | UseDestination
    | ReadChannel
    | ReadFile
)
