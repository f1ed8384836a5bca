"""A new member of the team, in Slack and on the web, and the audit log as an admin reads it."""

from junior.store.people import people
from tests.api.dashboard import visitors
from tests.plugins.connecting import Person

SETTINGS = {"JUNIOR_TOOL_VERDICTS": "deploy=ask", "JUNIOR_BASE_URL": "http://junior.test", "JUNIOR_SECRET": "s" * 32}
DEPLOY = """
from junior import tool

@tool
def deploy(what: str = "") -> str:
    return "Deployed."
"""
FAR = "0 0 29 2 *"


class Member(Person):
    def __init__(self, junior, oauth, channel):
        super().__init__(junior.deployment, junior.server, oauth, junior.model)
        self.junior, self.email = junior, f"{self.name}@example.com"
        self.user = junior.slack.workspace.add_user(f"Kim {self.name}", self.email)
        channel.members.append(self.user.id)
        self.person_id = junior.transact(lambda session: people.find(session, self.email)).person_id

    def log_in(self):
        return visitors.logged_in(self.junior.deployment, self.junior.server, self.email)

    def schedule(self, channel, instructions="Report."):
        body = {
            "instructions": instructions,
            "schedule": {"cron": FAR},
            "destination": self.junior.destination(channel),
        }
        return self.junior.call(self.client, "POST", "scheduled-tasks", body, 201)["taskId"]


def entries(junior, reader=None, **filters):
    response = (reader or junior.admin).http.get("/api/audit", params={"order": "asc", "limit": 200, **filters})
    assert response.status_code == 200, response.text
    return response.json()["items"]


def acts(junior, **filters):
    """Each entry as its action and its Actor's address."""
    return [(each["action"], each.get("actor", {}).get("email")) for each in entries(junior, **filters)]
