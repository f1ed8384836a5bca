"""A browser without the browser: it keeps cookies, and says where its requests come from."""

import uuid

import httpx2
from yarl import URL

from junior.store.people import logins, people


class Visitor(httpx2.Client):
    def __init__(self, url):
        headers = {"Accept": "text/html,*/*", "Origin": url, "Connection": "close"}
        super().__init__(base_url=url, headers=headers, trust_env=False, verify=False)

    def use(self, link, **fields):
        return self.post("/login/link", data={"code": URL(link).query["code"], **fields})

    @property
    def is_in(self):
        return {200: True, 303: False}[self.get("/settings").status_code]


def new_email():
    return f"p{uuid.uuid4().hex[:8]}@example.com"


def link_for(junior, server, email, *, admin=False):
    return junior.database.transact(
        lambda session: logins.add_link(session, server.url, people.with_email(session, email).person_id, admin=admin)
    )


def logged_in(junior, server, email, *, admin=False):
    visitor = Visitor(server.url)
    assert visitor.use(link_for(junior, server, email, admin=admin)).status_code == 303
    return visitor
