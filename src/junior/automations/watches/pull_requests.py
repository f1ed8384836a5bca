"""Has a Conversation follow each pull request that it opens."""

from junior.agent.calls import rulings
from junior.agent.run import AgentRun
from junior.automations.watches import watches
from junior.contract import CreateWatch
from junior.errors import Invalid
from junior.settings import Settings
from junior.store.access import Forbidden
from junior.store.conversations import askers, conversations, turns
from junior.store.db import Session

_EVENTS = [
    *("check_run.failed", "workflow_run.failed"),
    *("pull_request_review.submitted", "pull_request_review_comment.created", "pull_request.closed"),
]
_INSTRUCTIONS = (
    "You opened this pull request. If a check has failed, find out why, and push a fix to its branch if your change is "
    "the cause. If a review asks for changes to it, make those that stay within its purpose. Say here what happened, "
    "and what you did. Do not merge. Stay silent about your own comments, and about one that mentions you, "
    "since that is answered on GitHub. Once it is closed, say so and end this Watch."
)


def watch(settings: Settings, session: Session, run: AgentRun, resource: str) -> str:
    """Returns a note for the model. A child's pull request is followed by its parent, whose replies reach people."""
    root_id = conversations.root(session, conversations.get(session, run.conversation_id)).conversation_id
    asked = CreateWatch(resource=resource, events=_EVENTS, instructions=_INSTRUCTIONS, idempotency_key=resource)
    turn = turns.get(session, run.turn_id)
    if turn and not rulings.policy_allows(session, turn, "createWatch"):
        return f"{resource} is not watched: the policy has a rule for createWatch."
    try:
        made = watches.create(session, root_id, askers.first_person(session, turn) if turn else None, asked)
    except (Invalid, Forbidden) as error:
        return f"{resource} is not watched: {error}"
    if not settings.github_webhook_secret:
        return f"Watch {made.watch_id} will hear nothing of {resource} until an operator sets GITHUB_WEBHOOK_SECRET."
    return f"Watch {made.watch_id} now follows the checks and reviews of {resource}. Give people its link."
