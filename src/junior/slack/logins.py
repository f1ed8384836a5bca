"""Gives a member of the workspace a link to the dashboard."""

from junior.slack.formatting import markup
from junior.store.db.database import Database
from junior.store.people import logins


async def words(database: Database, base_url: str | None, person_id: str) -> str:
    if not base_url:
        return "I do not know the dashboard's address. An operator must set JUNIOR_BASE_URL."
    link = await database.write(lambda session: logins.add_link(session, base_url, person_id))
    return (
        f"<{markup.escape(link)}|Log in to the dashboard>. "
        f"This link is for you alone, and works once, for {logins.LINK_MINUTES} minutes."
    )
