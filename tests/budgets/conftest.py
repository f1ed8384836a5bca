"""One Junior in the fake Slack, with every kind of limit. Each test starts with nothing spent."""

import functools
from contextlib import ExitStack

import pytest

from junior.testing.deployment import Deployment
from tests.budgets.company import POLICY, Company
from tests.support import server_logs


@pytest.fixture(scope="package")
def companies(model_server, slack_server, tmp_path_factory):
    with ExitStack() as stack:

        @functools.cache
        def company_on(postgres):
            folder, url = tmp_path_factory.mktemp("budgets"), postgres.database() if postgres else None
            deployment = stack.enter_context(Deployment(folder, model_server.settings, url))
            return Company(deployment, model_server, slack_server, POLICY).serve()

        yield company_on


@pytest.fixture
def database_kind():
    return "sqlite"


@pytest.fixture
def junior(request, companies, database_kind, model, slack):
    company = companies(request.getfixturevalue("postgres") if database_kind == "postgres" else None)
    company.hear_slack()
    model.fast_reply = company.FREE_TITLE
    with server_logs.clean(company.server):
        yield company
        company.stop_all()
    company.reset_spending()
