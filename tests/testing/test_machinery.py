"""The private PostgreSQL, the clean environment, and what happens when a program is missing."""

import psycopg
import pytest

from junior.testing import processes
from junior.testing.needs import needs


def test_postgres_keeps_its_data_across_a_stop(own_postgres):
    url = own_postgres.empty_database()
    with psycopg.connect(url) as connection:
        connection.execute("CREATE TABLE kept AS SELECT '😀' AS text")
    own_postgres.stop()
    with pytest.raises(psycopg.OperationalError):
        psycopg.connect(url)
    own_postgres.start()
    with psycopg.connect(url) as connection:
        assert connection.execute("SELECT text FROM kept").fetchall() == [("😀",)]


def test_no_setting_from_outside_reaches_a_process(monkeypatch):
    outside = {"ANTHROPIC_API_KEY", "DATABASE_URL", "HTTPS_PROXY"}
    for name in outside:
        monkeypatch.setenv(name, "outside")
    assert not outside & processes.environment({}).keys()


@pytest.mark.parametrize(("ci", "outcome"), [("", pytest.skip.Exception), ("true", pytest.fail.Exception)])
def test_a_missing_program_skips_but_not_in_ci(monkeypatch, ci, outcome):
    monkeypatch.setenv("CI", ci)
    with pytest.raises((pytest.skip.Exception, pytest.fail.Exception), match="Chromium") as raised:
        needs(None, "Chromium")
    assert raised.type is outcome
