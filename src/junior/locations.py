"""The questions that the core asks of a Location or a Destination, so that it never reads a provider's own fields."""

from junior.contract import (
    Destination,
    GithubDestination,
    GithubLocation,
    Location,
    SlackDestination,
    SlackLocation,
)

GITHUB = "https://github.com"
REPOSITORY_PREFIX = "REPO_"
"""What the `channel_id` of a place on GitHub starts with. No id of Slack's has an underscore."""


def channel_id(place: Location | Destination) -> str:
    """The key of the channel or repository that holds the place."""
    match place.provider:
        case "slack":
            return place.channel_id
        case "github":
            assert place.channel_id, "a Destination is resolved before it is used"
            return place.channel_id


def members_channel_id(place: Location) -> str | None:
    """The channel whose members read a private Conversation there. Without one, its participants do."""
    match place.provider:
        case "slack":
            return place.channel_id
        case "github":
            return None


def repository(place: Location | Destination) -> str | None:
    """The repository that holds the place. Unlike a channel, it may be read and written to by anyone."""
    match place.provider:
        case "slack":
            return None
        case "github":
            return place.repository


def name(place: Location | Destination, channel_name: str | None = None) -> str:
    """What people call the place."""
    match place.provider:
        case "slack":
            return f"#{channel_name}" if channel_name else place.channel_id
        case "github":
            return f"{place.repository}#{place.number}"


def noun(place: Location) -> str:
    """What a link to the place says."""
    match place.provider:
        case "slack":
            return f"{'Thread' if place.thread_ts else 'Channel'} in Slack"
        case "github":
            return f"{name(place)} on GitHub"


def is_thread(place: Location | Destination) -> bool:
    """Whether it is only a part of the place that `name` names."""
    match place.provider:
        case "slack":
            return place.thread_ts is not None
        case "github":
            return False


def provider_name(place: Location | Destination) -> str:
    match place.provider:
        case "slack":
            return "Slack"
        case "github":
            return "GitHub"


def url(place: Location | Destination) -> str:
    """The link that opens the place at its provider."""
    match place.provider:
        case "slack":
            if place.thread_ts:
                return f"https://slack.com/archives/{place.channel_id}/p{place.thread_ts.replace('.', '')}"
            return f"https://slack.com/app_redirect?team={place.team_id}&channel={place.channel_id}"
        case "github":
            return (
                f"{place.site or GITHUB}/{place.repository}/issues/{place.number}"  # which leads to a pull request too
            )


def message_url(place: Location, message_id: str) -> str:
    """The link that opens one message of the place, by the provider's id for it."""
    match place.provider:
        case "slack":
            in_thread = f"?thread_ts={place.thread_ts}" if place.thread_ts not in (None, message_id) else ""
            return f"https://slack.com/archives/{place.channel_id}/p{message_id.replace('.', '')}{in_thread}"
        case "github":
            return url(place)


def as_location(place: Destination) -> Location:
    match place.provider:
        case "slack":
            return SlackLocation(**vars(place))
        case "github":
            return GithubLocation(**vars(place))


def as_destination(place: Location, *, in_thread: bool = True) -> Destination:
    """The same place as a Destination or, without `in_thread`, the top of its channel, if that takes posts."""
    match place.provider:
        case "slack":
            thread_ts = place.thread_ts if in_thread else None
            return SlackDestination(
                provider="slack", team_id=place.team_id, channel_id=place.channel_id, thread_ts=thread_ts
            )
        case "github":
            return GithubDestination(**vars(place))


def redacted(place: Destination) -> Destination:
    """What stands for a private Destination before someone who may not see it."""
    match place.provider:
        case "slack":
            return SlackDestination(provider="slack", team_id=place.team_id, channel_id="REDACTED")
        case "github":
            return GithubDestination(
                provider="github", repository="REDACTED/REDACTED", number=1, team_id="OWNER_0", channel_id="REPO_0"
            )


def in_slack(place: Location | None) -> SlackLocation | None:
    """The place, if it is Slack's. Each provider's own code asks this before it reads its fields."""
    return place if isinstance(place, SlackLocation) else None


def on_github(place: Location | None) -> GithubLocation | None:
    return place if isinstance(place, GithubLocation) else None
