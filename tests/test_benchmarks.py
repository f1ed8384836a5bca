"""What the benchmarks check that is no matter of time."""

import sqlite3

import pytest

from benchmarks import contest, files, prefixes, trial

REQUEST = '{"messages":[{"content":"Grüße ]"}%s],"tools":[%s]}'


def test_each_request_extends_the_one_before_byte_for_byte():
    found = prefixes.run(laps=2)

    assert found.extending == found.requests > 20


@pytest.mark.parametrize(
    ("later", "extends"),
    [
        (REQUEST % (',{"content":"More"}', ""), True),
        (REQUEST % (',{"content":"More"}', '"new"'), False),
        (REQUEST.replace("ü", "\\u00fc") % ("", ""), False),
    ],
)
def test_only_added_messages_extend_a_request(later, extends):
    assert prefixes.extends((REQUEST % ("", "")).encode(), later.encode()) == extends


def test_a_contender_that_does_not_sync_its_commits_is_refused(tmp_path):
    script = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; CREATE TABLE t (x); INSERT INTO t VALUES (1)"

    with pytest.raises(AssertionError, match="synchronous"), files.durable():
        sqlite3.connect(tmp_path / "lax.db").executescript(script)


def test_junior_passes_a_round_with_a_commit_for_the_input_and_each_step():
    assert contest.once(contest.JUNIOR, trial.Short, turns=4).commits >= 4
