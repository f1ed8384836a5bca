"""Review items, as one caller may see them."""

from junior.contract import ConversationRecord, ReviewFilter, ReviewItem, ReviewItemPage, ReviewItemRecord
from junior.store import access
from junior.store.access import Caller
from junior.store.conversations import conversations, review_items
from junior.store.db import Page, Session, rows


def get(session: Session, caller: Caller, item_id: str) -> ReviewItem:
    return review_items.to_api(session, [require_readable(session, caller, review_items.find(session, item_id))])[0]


def require_readable(session: Session, caller: Caller, item: ReviewItemRecord | None) -> ReviewItemRecord:
    """Return the item, or raise `NotFound`: to someone who may not read it, an item does not exist."""
    if item is None or not may_read(session, caller, item):
        raise conversations.NotFound("review item")
    return item


def may_read(session: Session, caller: Caller, item: ReviewItemRecord) -> bool:
    """Whoever may read its Conversation may. So may its approvers, who get nothing else of that."""
    return access.is_approver(session, caller, item) or bool(
        access.readable_ids(session, caller, [conversations.get(session, item.conversation_id)])
    )


def redacted(item: ReviewItem) -> ReviewItem:
    """An approval for an admin who may only refuse it: it names the tool and the asker, as the audit log does."""
    assert item.approval
    approval = rows.changed(item.approval, call=rows.changed(item.approval.call, arguments="{}"))
    return rows.changed(item, title=f"Run {approval.call.name}?", question=None, approval=approval, redacted=True)


def page(session: Session, caller: Caller, which: Page, wanted: ReviewFilter) -> ReviewItemPage:
    if linked_to := wanted.conversation_id:
        conversation = conversations.find(session, linked_to)
        if conversation is None or not access.readable_ids(session, caller, [conversation]):
            return ReviewItemPage(items=[])
    if is_redacted := wanted.view == "redacted":
        access.require(session, caller, access.Administer())
    records, cursor = review_items.page(session, caller, which, wanted)
    items = review_items.to_api(session, records)
    return ReviewItemPage(items=list(map(redacted, items)) if is_redacted else items, next_cursor=cursor)


def may_link(session: Session, item: ReviewItemRecord, conversation_id: str) -> bool:
    """Whether that Conversation may hear of the item. A private item stays within its own tree."""
    return _root(session, item.conversation_id).visibility == "public" or is_in_tree(session, item, conversation_id)


def is_in_tree(session: Session, item: ReviewItemRecord, conversation_id: str) -> bool:
    return _root(session, item.conversation_id).conversation_id == _root(session, conversation_id).conversation_id


def _root(session: Session, conversation_id: str) -> ConversationRecord:
    return conversations.root(session, conversations.get(session, conversation_id))
