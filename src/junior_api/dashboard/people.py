"""People: the page on which admins promote, demote, disable and enable them."""

from litestar import Response, get, post

from junior.contract import ChangePerson, PersonChanged, PersonFilter
from junior.store.conversations.conversations import NotFound
from junior.store.people import roster
from junior_api import parameters
from junior_api.actions import people
from junior_api.bodies import AnyRequest
from junior_api.dashboard import forms
from junior_api.dashboard.forms import Form
from junior_api.html import pages
from junior_api.parameters import Caller, Connections, Database
from junior_api.problems import Refusal

_CHANGES = {
    "promote": {"admin": True},
    "demote": {"admin": False},
    "disable": {"disabled": True},
    "enable": {"disabled": False},
}


@get("/people")
async def show_people(request: AnyRequest, database: Database, caller: Caller) -> Response[str]:
    return await _page(request, database, caller, Form())


@post("/people")
async def change_person(
    request: AnyRequest, database: Database, connections: Connections, caller: Caller
) -> Response[str]:
    """Change a person, and say in the response what that ended."""
    form = await forms.read(request)
    if form["change"] not in _CHANGES:
        raise Refusal("invalid_request", f"change: expected one of {', '.join(_CHANGES)}")
    asked = form.parse(ChangePerson, _CHANGES[form["change"]] | {"create": bool(form["create"])})
    try:
        changed = await database.write(people.change, caller, form["person"], asked)
    except forms.REFUSALS as error:
        may_be_new = isinstance(error, NotFound) and asked.disabled
        unknown = await database.read(roster.unknown, form["person"].strip()) if may_be_new else None
        return await _page(request, database, caller, form.refused(error), unknown=unknown)
    changed = await people.revoke_connections(connections, changed)
    if changed.person.person_id == caller.person_id and not changed.person.admin:
        return forms.see_other("/settings")  # this page is no longer theirs to see
    return await _page(request, database, caller, Form(), changed)


async def _page(
    request: AnyRequest,
    database: Database,
    caller: Caller,
    form: Form,
    changed: PersonChanged | None = None,
    unknown: str | None = None,
) -> Response[str]:
    page = parameters.page(request)
    wanted = forms.from_query(request, besides=vars(page)).parse(PersonFilter)
    found = await database.read(people.page, caller, page, wanted)
    outcome = {"form": form, "changed": changed, "unknown": unknown}
    return pages.show(
        request,
        "people.html",
        form.status,
        found=found,
        wanted=wanted,
        label=people.label,
        describe=people.describe,
        **outcome,
    )
