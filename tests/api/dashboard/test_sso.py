"""Single sign-on, against a strict provider."""

import html

import pytest

from junior.errors import SetupError
from junior.settings import Settings
from junior.store.access import Forbidden
from junior.testing.deployment import Deployment
from junior_api.auth import oidc
from tests.api.dashboard.fake_oidc import CLIENT_SECRET, FakeOidc
from tests.api.dashboard.visitors import Visitor


@pytest.fixture(scope="module")
def running(model_server, tmp_path_factory):
    with FakeOidc() as provider:
        settings = model_server.settings | provider.settings | {"JUNIOR_OIDC_DOMAINS": "@Example.com, example.org"}
        with Deployment(tmp_path_factory.mktemp("sso"), settings) as junior:
            server = junior.serve("--no-worker")
            provider.callbacks.append(f"{server.url}/login/sso/callback")
            yield provider, junior, server


@pytest.fixture
def provider(running):
    provider, junior, _ = running
    provider.reset()
    yield provider
    assert provider.faults == []
    assert not any(word in junior.logs for word in ("Traceback", CLIENT_SECRET))


@pytest.fixture
def visitor(running):
    return Visitor(running[2].url)


def refusal(visitor):
    page = visitor.get("/login/sso", follow_redirects=True)
    assert not visitor.is_in
    return html.unescape(page.text)


@pytest.mark.parametrize("method", ["client_secret_basic", "client_secret_post"])
@pytest.mark.parametrize("claims", [{}, {"email_verified": None}, {"email": None, "email_verified": None}])
def test_a_member_of_the_team_lands_on_the_page_they_asked_for(provider, visitor, method, claims):
    provider.method, provider.claims = method, claims
    assert "/login/sso" in visitor.get("/settings", follow_redirects=True).text

    page = visitor.get("/login/sso", follow_redirects=True)

    assert page.url.path == "/settings"
    assert all(word in page.text for word in ("Sam Ito", "sam@example.com", "Member"))


@pytest.mark.parametrize(
    ("facts", "cause"),
    [
        ({"email_verified": False}, "is verified"),
        ({"email_verified": None}, "is verified"),
        ({"email": "sam@notexample.com"}, "not in one of this team's domains"),
        ({"email": "sam@eu.example.com"}, "not in one of this team's domains"),
        ({"email": "\N{KELVIN SIGN}im@example.com"}, "not in one of this team's domains"),
        (None, "access_denied"),
    ],
)
def test_anyone_else_is_told_why_not(provider, visitor, facts, cause):
    provider.person = facts and provider.person | facts

    assert cause in refusal(visitor)


@pytest.mark.parametrize(
    "claims",
    [{"nonce": "old"}, {"nonce": None}, {"aud": "another"}, {"iss": "accounts.google.com"}, {"iss": None}, {"exp": 1}],
)
def test_an_id_token_for_another_login_is_refused(provider, visitor, claims):
    provider.claims = claims

    assert "ID token does not hold up" in refusal(visitor)


def test_entra_admits_a_member_whose_domain_is_verified_and_no_guest(provider, visitor):
    del provider.person["email_verified"]
    for claims, cause in [
        ({"acct": 0}, "xms_edov"),
        ({"acct": 0, "xms_edov": False}, "is verified"),
        ({"acct": 0, "xms_edov": "0"}, "is verified"),
        ({"acct": 0, "xms_edov": True, "email_verified": False}, "is verified"),
        ({"acct": 1, "xms_edov": True}, "no guest"),
        ({"xms_edov": True}, "needs acct"),
    ]:
        provider.claims = claims
        assert cause in refusal(visitor)

    provider.claims = {"acct": 0, "xms_edov": True}
    visitor.get("/login/sso", follow_redirects=True)
    assert visitor.is_in


def test_okta_admits_an_unverified_address_of_the_teams_domains_alone(provider, running, visitor):
    provider.become_okta()
    for email, cause in [("sam@example.net", "not in one of this team's domains"), (None, "needs the claim email")]:
        provider.person["email"] = email
        assert cause in refusal(visitor)

    provider.person["email"] = "Olu@Example.org"
    visitor.get("/login/sso", follow_redirects=True)

    assert "olu@example.org" in visitor.get("/settings").text
    admin = running[1].client(running[2], admin=True).http
    [entry] = admin.get("/api/audit", params={"person": "olu@example.org"}).json()["items"]
    assert (entry["action"], entry["detail"]) == ("login.started", "single sign-on")
    admin.patch("/api/people/olu@example.org", json={"disabled": True}).raise_for_status()
    assert "has disabled your access" in refusal(visitor)


@pytest.mark.parametrize("trusts", [True, False])
def test_the_operator_may_say_whether_a_provider_is_a_directory(provider, running, trusts):
    server = running[1].serve("--no-worker", JUNIOR_OIDC_TRUST_EMAILS=str(trusts).lower())
    provider.callbacks.append(f"{server.url}/login/sso/callback")
    provider.person["email_verified"], visitor = False, Visitor(server.url)
    if trusts:
        provider.claims = {"xms_edov": False, "acct": 0}  # Entra, under whatever name
        assert "is verified" in refusal(visitor)
        provider.claims = {}
        visitor.get("/login/sso", follow_redirects=True)
        assert visitor.is_in
    else:
        provider.become_okta()
        assert "is verified" in refusal(visitor)
    server.kill()


@pytest.mark.parametrize("issuer", ["https://accounts.google.com", "https://login.microsoftonline.com/1234/v2.0"])
def test_a_provider_where_anyone_can_claim_an_address_cannot_be_trusted(provider, issuer):
    values = {name.lower(): value for name, value in provider.settings.items()} | {"junior_oidc_issuer": issuer}
    settings = Settings(
        **values,
        junior_oidc_domains="example.com",
        junior_base_url="https://junior.example.com",
        junior_oidc_trust_emails=True,
    )

    with pytest.raises(SetupError, match="JUNIOR_OIDC_TRUST_EMAILS cannot be true"):
        oidc.client(settings)


def test_an_id_token_needs_the_providers_own_signature(provider, visitor):
    for signing in [(provider.strange_key, "RS256"), (None, "none"), (CLIENT_SECRET * 2, "HS256")]:
        provider.signing = signing
        assert "ID token does not hold up" in refusal(visitor)


def test_the_email_must_be_that_of_the_id_tokens_subject(provider, visitor):
    provider.claims = {"sub": "another", "email_verified": None}

    assert "described someone else" in refusal(visitor)


def test_only_the_browser_that_began_can_finish(provider, running, visitor):
    callback = visitor.get(visitor.get("/login/sso").headers["Location"]).headers["Location"]
    other = Visitor(running[2].url)

    assert other.get(callback).status_code == 400
    other.get("/login/sso")
    assert (other.get(callback).status_code, other.is_in) == (400, False)
    assert [visitor.get(callback).status_code for _ in range(2)] == [303, 400]


def test_a_bad_set_up_is_named(provider, running, visitor):
    _, junior, server = running
    provider.metadata = {"issuer": "https://example.invalid"}

    assert "'https://example.invalid', is not JUNIOR_OIDC_ISSUER" in refusal(visitor)
    checked = junior.run("check", JUNIOR_BASE_URL=server.url, AI_MODEL="unknown:model")
    assert "is not JUNIOR_OIDC_ISSUER" in checked.stdout
    assert "also needs JUNIOR_OIDC_DOMAINS" in junior.run("serve", "--port", "0", JUNIOR_OIDC_DOMAINS=" ").stderr


def test_google_must_say_that_an_organisation_manages_the_account():
    client = oidc.Client("https://accounts.google.com", "id", "secret", ["example.com"], "https://junior.example.com")
    facts = {"sub": "1", "email": "sam@example.com", "email_verified": True}

    assert oidc.admitted_email(client, oidc.Identity(**facts, hd="example.com")) == "sam@example.com"
    with pytest.raises(Forbidden, match="personal Google account"):
        oidc.admitted_email(client, oidc.Identity(**facts))
    with pytest.raises(Forbidden, match=r"managed by example\.net"):
        oidc.admitted_email(client, oidc.Identity(**facts, hd="example.net"))
