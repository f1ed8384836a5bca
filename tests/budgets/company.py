"""A team whose policy has budgets, and the means to see and to set what it has spent."""

from datetime import UTC, datetime

import sqlalchemy as sa

from junior.contract import AlertRecord, AuditRecord, SpendRecord, TaskRecord
from junior.store.automations import tasks
from junior.store.budgets import ledger, periods, subjects
from junior.store.budgets.subjects import Subject
from junior.store.conversations import conversations, turn_states
from junior.store.db import rows
from junior.store.people import groups, people
from junior.store.tables import AlertRow, AuditRow, ConversationRow, SlackAlertPostRow, SpendRow, TurnRow
from junior.testing import waiting
from junior.testing.model import Say
from tests.support.team import Junior

POLICY = """
groups:
  analysts: [Max@Example.com, "slack:S0ANALYSTS"]
budgets:
  total: {dollars-per-day: 400, dollars-per-month: 4000, tokens-per-day: 40000, tokens-per-month: 400000}
  channel: {dollars-per-day: 300, dollars-per-month: 3000, tokens-per-day: 30000, tokens-per-month: 300000}
  person: {dollars-per-day: 200, dollars-per-month: 2000, tokens-per-day: 20000, tokens-per-month: 200000}
  task: {dollars-per-day: 100, dollars-per-month: 1000, tokens-per-day: 10000, tokens-per-month: 100000}
  people:
    analysts: {tokens-per-day: 25000}
    admins: {tokens-per-day: unlimited}
    max@example.com: {tokens-per-day: 1}
  channels:
    C0FROZEN: {tokens-per-day: 0}
"""


def noon_zone():
    """A time zone in which it is about noon, so that no day ends during a test."""
    return f"Etc/GMT{datetime.now(UTC).hour - 12:+d}"


def using(tokens, text="Done.", *calls):
    return Say(text, calls, input_tokens=tokens - 5, output_tokens=5)


class Company(Junior):
    FREE_TITLE = Say("A title", input_tokens=0, output_tokens=0)

    def __init__(self, deployment, model, slack, policy):
        super().__init__(deployment, model, slack)
        self.timezone = noon_zone()
        deployment.settings |= {"AI_MODEL": "openai-chat:gpt-4o", "JUNIOR_TIMEZONE": self.timezone}  # it has a price
        deployment.write("app/policy.yaml", policy)

    def person(self, name):
        return Subject("person", self.transact(lambda s: people.with_email(s, f"{name}@example.com")).person_id)

    def spend(self, subject, **amounts):
        """As if that much more had been spent today."""
        self.transact(lambda session: ledger.add(session, [subject], self.timezone, **amounts))

    def spend_in(self, period, subject, dollars=0, tokens=0):
        """The same for one period alone."""
        key = periods.key(period, datetime.now(UTC), self.timezone)
        record = SpendRecord(period=key, subject=subject.id, scope=subject.scope, dollars=dollars, tokens=tokens)
        self.transact(lambda session: rows.insert(session, record))

    def reset_spending(self):
        self.transact(
            lambda session: [
                rows.delete_where(session, table) for table in (SpendRow, AuditRow, SlackAlertPostRow, AlertRow)
            ]
        )

    def confirm_group(self, group_id, *users):
        self.transact(lambda s: groups.confirm_slack_group(s, group_id, [user.id for user in users], s.now))

    def spent(self, subject):
        """Today's tokens."""
        records = self.transact(lambda session: ledger.spending(session, self.timezone))
        return sum(each.tokens for each in records if each.subject == subject.id and each.period.count("-") == 2)

    def budgets(self, client=None):
        return self.call(client or self.admin, "GET", "budgets?limit=200")["items"]

    def budget(self, subject, unit="tokens", period="day"):
        key = (subject.id, unit, period)
        return next((each for each in self.budgets() if (each["subject"], each["unit"], each["period"]) == key), None)

    def raise_to(self, subject, limit, unit="tokens", period="day", *, by=None, status=200):
        body = {"scope": subject.scope, "subject": subject.id, "unit": unit, "period": period, "limit": limit}
        return self.call(by or self.admin, "POST", "budgets/raise", body, status)

    def hold_pat(self):
        """A Conversation whose Turn waits for Pat's budget."""
        self.spend(self.person("pat"), tokens=20_000)
        conversation = self.pat.create()
        assert self.pat.ask(conversation, "Hello").held_at
        return conversation

    def task(self, channel, instructions="Report."):
        body = {
            "instructions": instructions,
            "schedule": {"cron": "0 0 29 2 *"},
            "destination": self.destination(channel),
        }
        return self.call(self.pat, "POST", "scheduled-tasks", body, 201)

    def audit(self, action):
        order = [AuditRow.created_at]
        return self.transact(lambda s: rows.where(s, AuditRecord, AuditRow.action == action, order_by=order))

    def alerts(self, subject):
        about, order = AlertRow.key.contains(subject.id), [AlertRow.created_at]
        return [each.text for each in self.transact(lambda s: rows.where(s, AlertRecord, about, order_by=order))]

    def settle(self):
        """Wait for titles too, or a late one would be charged to the next test's budgets."""
        super().settle()
        answered = sa.select(TurnRow.conversation_id).where(TurnRow.status == "completed")
        is_untitled = ConversationRow.title.is_(None) & ConversationRow.conversation_id.in_(answered)
        waiting.until(lambda: not self.transact(lambda session: rows.exists(session, is_untitled)), "every title")

    def stop_all(self):
        def stop(session):
            for task in rows.where(session, TaskRecord):
                tasks.delete(session, task)
            for turn, _ in subjects.of_held(session):
                root = conversations.root(session, conversations.get(session, turn.conversation_id))
                turn_states.cancel_conversation(session, root.conversation_id)

        self.settle()
        self.transact(stop)
        self.settle()
