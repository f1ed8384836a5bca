"""A scenario that does not hold must fail, and say how."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from junior.testing import scenarios
from junior.testing.scenarios import compare

DOCS = Path(__file__).parents[2] / "docs/reference/scenarios.md"

WRONG = """\
scenarios:
  - name: Wrong in every way
    when:
      - web: {actor: sam, text: Hello}
    model: [{say: Hi there}, {say: Never asked for}]
    then:
      conversation: {location: {provider: slack, teamId: T1, channelId: C1}}
      turns: [{source: entry, actor: entry}]
      messages: [{text: Hel...}]
      requests: [{parts: [{text: ...bye}]}]
      toolCalls: [{name: look}]
"""

REPORT = """\
--- expected
+++ actual
 conversation:
-  location:
-    provider: slack
-    teamId: T1
-    channelId: C1
+  location: none
 turns:
 - source: entry
-  actor: entry
+  actor: sam
 messages:
 - text: Hel...
+- role: assistant
+  text: Hi there
+  source: none
+  actor: none
+  turn: 1
+  replied: false
+  delivered: false
 requests:
 - parts:
-  - text: '...bye'
-toolCalls:
-- name: look
+  - text: Hello
+toolCalls: []

The model was never asked for its last 1 of 2 replies.
"""


def run(tmp_path, table, entry="http"):
    (tmp_path / "table.yaml").write_text(table, "utf-8")
    cells = scenarios.cells_of([tmp_path / "table.yaml"])
    [cell] = [cell for cell in cells if (cell.entry.name, cell.database) == (entry, "sqlite")]
    with scenarios.Runner(lambda: pytest.fail("No cell needs PostgreSQL")) as runner:
        runner.run(cell)


def test_a_failure_shows_expected_against_actual(tmp_path):
    with pytest.raises(AssertionError) as failure:
        run(tmp_path, WRONG)
    assert REPORT in str(failure.value)


def test_a_child_and_a_place_are_held_to_what_is_expected(tmp_path):
    table = """\
    scenarios:
      - name: Wrong about both
        given: {places: [channel]}
        when: [dispatch: {input: Go}]
        model: [calls: [{name: spawnAgent, arguments: {task: Look}}], say: Asked, say: Done]
        childModel: [say: Seen]
        then:
          child: {conversation: {location: given}}
          slackPosts: [{place: given}, {place: thread}]
    """
    with pytest.raises(AssertionError) as failure:
        run(tmp_path, table, "dispatches-api")
    changes = [line for line in str(failure.value).splitlines() if re.match("[-+](?!--|[+])", line)]
    assert changes == ["-- place: thread", "+- place: channel", "-    location: given", "+    location: none"]


def test_a_place_on_github_is_held_to_what_is_expected(tmp_path):
    table = """\
    scenarios:
      - name: Wrong about both
        given: {places: [review-thread]}
        when: [github: {text: Go}]
        model: [say: Done]
        then:
          conversation: {location: issue}
          githubComments: [{text: Done, place: pull-request}]
    """
    with pytest.raises(AssertionError) as failure:
        run(tmp_path, table, "github-comment")
    changes = [line for line in str(failure.value).splitlines() if re.match("[+](?![+])", line)]
    assert changes == ["+  location: pull-request", "+  place: review-thread"]


def test_notices_the_audit_log_and_the_prefix_are_held_to_what_is_expected(tmp_path):
    table = """\
    app: {policy.yaml: "tools: {currentTime: {verdict: deny}}"}
    scenarios:
      - name: Wrong about each
        through: [watch]
        when: [send: {actor: kim@acme.com, text: Go}]
        model: [calls: [{name: currentTime}], say: Refused]
        then:
          turns: [{actor: asker}]
          requests: [{extendsPrevious: true}, {extendsPrevious: true}]
          directMessages: [{to: asker}]
          notices: []
          audit: {policy.refused: [{actor: sam}], watch.created: [{actor: asker}]}
    """
    with pytest.raises(AssertionError) as failure:
        run(tmp_path, table, "events-api")
    assert {line for line in str(failure.value).splitlines() if re.match("[+](?![+])", line)} == {
        "+- actor: none",
        "+- extendsPrevious: false",
        "+directMessages: []",
        "+notices:",
        "+- The policy has refused a call. The rule tools.currentTime.verdict is deny.",
        "+  - actor: kim@acme.com",
    }


def test_the_table_in_the_docs_holds(tmp_path):
    run(tmp_path, re.search(r"```yaml\n(app:.*?)```", DOCS.read_text("utf-8"), re.DOTALL)[1])


@given(st.lists(st.text("ab", max_size=3), min_size=1, max_size=4), st.text("ab\n", max_size=6))
def test_three_dots_stand_for_any_text(pieces, text):
    assert compare.fits("...".join(pieces), text) == bool(re.fullmatch(".*".join(pieces), text, re.DOTALL))
    assert compare.fits("...".join(pieces), text.join(pieces))


def test_a_full_stop_may_come_before_three_dots():
    assert compare.fits("Done....Next", "Done.\nNext")
    assert not compare.fits("Done....Next", "Done!.Next")
