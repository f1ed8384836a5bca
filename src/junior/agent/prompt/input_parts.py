"""Writes each input, and the thread context around it, as a tagged prompt part."""

import re
from collections.abc import Sequence
from datetime import datetime

from junior import contract, sources
from junior.agent.calls import execution
from junior.agent.prompt import task_part
from junior.security import secrets
from junior.store.people import people
from junior.text import tags

MAX_REMARKS = 80
QUOTED_AUTHOR = "quoted in the input"
"""The author of a remark that came with an input, such as a forwarded message."""
RUNTIME_AUTHOR = "Junior's runtime"
_QUESTION_CHARACTERS = 512
_REMARK_CHARACTERS = 4_000
_JOB_TAG = re.compile("<(current-instruction|task|parent-agent-task|review-item-answer|review-item-dismissed)[ >]")


def for_input(
    inbound: contract.InboundMessage,
    now: datetime,
    item: contract.ReviewItemRecord | None = None,
    setting: task_part.Setting | None = None,
) -> str | None:
    """The part for an input, which may be about the review item `item`. A released call has none until it has run."""
    content, source, actor = inbound.input, inbound.source, inbound.actor
    if isinstance(content, contract.CallReleasedInput | contract.RedeliveryInput):
        return None
    if isinstance(content, contract.BudgetFreedInput):
        return tags.text("budget-freed", "A budget held this Turn, and now has room.", **_author(actor, now))
    sender = invocation.conversation_id if (invocation := sources.invocation(source)) else None
    text = secrets.redact(content.text)  # before it is escaped, which would change how a secret is spelled
    match content:
        case contract.TextInput() if sender:
            return tags.text("parent-agent-task", text)
        case contract.ReviewInput() if item:
            return _review(content.change, item)
        case contract.TextInput() | contract.ReviewInput():
            return tags.text("current-instruction", text, **_author(actor, now))
        case contract.TaskInput():
            return task_part.for_task(content, setting or task_part.Setting())
        case contract.ToolOutcomeInput():
            return tags.outcome(content.call_id, content.status, execution.redact_and_cut(text))
        case contract.AgentMessageInput():
            attributes = {"conversation_id": sender, "source": source.kind, "visibility": content.visibility}
            return tags.untrusted(
                "agent-message", "The agent of another Conversation", execution.redact_and_cut(text), **attributes
            )
        case contract.AgentResultInput():
            return tags.untrusted(
                "agent-result",
                "A child agent",
                execution.redact_and_cut(text),
                conversation_id=sender,
                name=content.name,
                source=source.kind,
                status=content.status,
                title=content.title,
                waiting_on=content.waiting_on,
            )


def is_job(part: contract.PromptPart) -> bool:
    """Whether a part tells the model what to do. The system prompt's `<context-trust>` lists the same tags."""
    return isinstance(part, str) and _JOB_TAG.match(part) is not None


def _review(change: contract.ReviewChange, item: contract.ReviewItemRecord) -> str:
    question = secrets.redact(item.question or "")[:_QUESTION_CHARACTERS]  # a secret that is cut would not be found
    subject = f"Question: {question}" if question else f"Title: {item.title}"
    labels = {field.id: field.label for field in item.fields or []}
    lines = [f"{labels.get(each.id, each.id)} ({each.id}): {each.value}" for each in change.values or []]
    tag = "review-item-answer" if change.action == "answer" else "review-item-dismissed"
    return tags.text(tag, secrets.redact("\n".join([subject, *lines])), id=item.item_id)


def thread_context(remarks: Sequence[contract.Remark]) -> str:
    return tags.markup("thread-context", "\n".join(map(remark_tag, remarks)), authority="evidence-only")


def remarks_left_out(count: int, until: datetime) -> contract.Remark:
    """Stands for a thread's replies from before that time."""
    how = f"To read them, call readSlack with this_thread, and until {until:%Y-%m-%dT%H:%M:%S.%fZ}."
    return contract.Remark(author=RUNTIME_AUTHOR, text=f"{count} replies are left out here. {how}")


def remark_tag(remark: contract.Remark) -> str:
    outsider = "true" if remark.outsider else None
    text = secrets.redact(remark.text) if remark.subject else remark_text(remark.text)
    return tags.text("message", text, author=remark.author, outsider=outsider)


def remark_text(text: str) -> str:
    text = secrets.redact(text)
    return text[:_REMARK_CHARACTERS] + ("… [Cut. readSlack gives the rest.]" if text[_REMARK_CHARACTERS:] else "")


def files_left_out(files: Sequence[str]) -> str:
    return tags.text("files-left-out", "\n".join(files), authority="evidence-only")


def is_budget_freed(part: contract.PromptPart) -> bool:
    return isinstance(part, str) and part.startswith("<budget-freed")


def _author(actor: contract.Actor | None, now: datetime) -> dict[str, str | None]:
    if actor is None:
        return {}
    return {"author": people.name(actor), "time": f"{now:%Y-%m-%dT%H:%MZ}", "timezone": actor.timezone}
