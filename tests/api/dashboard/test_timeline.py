"""The page of a Turn's timeline."""

from datetime import UTC, datetime, timedelta

import lxml.html
import pytest
from hypothesis import given
from hypothesis import strategies as st

from junior.contract import ContextEpochStarted, ModelSpan, PauseSpan, StepRecord, Usage
from junior.store.db import rows
from junior.testing.model import Call, Error, Hold, Say
from junior_api.dashboard import waterfall
from tests.api.dashboard.reading import words

pytestmark = pytest.mark.parametrize("database_kind", ["sqlite"])
ZERO = datetime(2026, 3, 2, tzinfo=UTC)


def span(kind, start, end):
    name = "pause" if kind is PauseSpan else "model_request"
    return kind(type=name, started_at=ZERO + timedelta(seconds=start), ended_at=ZERO + timedelta(seconds=end))


def test_it_shows_each_span_with_its_tokens_and_the_exact_prompt_parts(shared, model):
    pat = shared.client()
    model.script(Say(calls=[Call("currentTime")], input_tokens=1200, output_tokens=7), "<i>Noon</i>")
    here = pat.create()
    path = f"/conversations/{here}/turns/{pat.ask(here, 'Is it <b>late</b>?').turn_id}"

    response = pat.http.get(path)

    page = lxml.html.fromstring(response.text)
    assert [row.text for row in page.xpath("//summary//b")] == [
        "Input",
        "Model request",
        "currentTime",
        "Model request",
    ]
    assert [row.text for row in page.xpath("//summary/*[@class='tokens']")] == [None, "1,200 / 7", None, "10 / 5"]
    stored = pat.http.get(f"/api{path}/timeline").json()["spans"][0]["parts"]
    assert [part.text.removeprefix("\n") for part in page.xpath("//details[1]//pre")] == stored
    assert all(each in words(response) for each in ("Tokens in1,210", "Cost Unknown", "<i>Noon</i>"))
    assert "Is it" not in words(shared.client("sam@example.com").http.get(path), 403)
    assert "no such Turn" in words(pat.http.get(f"/conversations/{here}/turns/t_none"), 404)
    pat.http.delete(f"/api/conversations/{here}")
    assert "content has expired" in words(pat.http.get(path))


def test_a_pause_and_a_child_show_and_the_child_has_its_own_timeline(shared, model):
    pat, hold = shared.client(), Hold("Counted.")

    def reply(request):
        if "<parent-agent-task>" in str(request.messages[1:]):
            return hold
        return "On it." if len(request.messages) > 2 else Call("spawnAgent", {"task": "Count.", "name": "counter"})

    model.otherwise = reply
    here = pat.create()
    path = f"/conversations/{here}/turns/{pat.ask(here, 'Delegate.').turn_id}"
    hold.wait()

    response = pat.http.get(path)

    assert all(each in words(response) for each in ("Child counter", "The Turn waits for", "Time so far"))
    [link] = lxml.html.fromstring(response.text).xpath("//a[.='Its timeline']/@href")
    assert "under way" in words(pat.http.get(link))
    hold.release()
    pat.wait_for_turns(here, "completed")
    assert "The Turn waited for" in words(pat.http.get(path))


def test_an_epoch_and_a_cost_show(shared, model):
    pat = shared.client()
    model.script("Hello.")
    here = pat.create()
    turn = pat.ask(here, "Hello.")

    def extend(session):
        table = rows.table(StepRecord)
        last = rows.select(session, StepRecord, table.select().filter_by(turn_id=turn.turn_id).order_by("seq"))[-1]
        priced = rows.changed(last.payload, usage=Usage(input_tokens=9, output_tokens=1, cost_usd=0.0123))
        opened = ContextEpochStarted(type="context_epoch_started", reason="compaction", summary="<So far>")
        for later, payload in enumerate([opened, priced], 1):
            rows.insert(session, rows.changed(last, seq=last.seq + later, epoch=1, payload=payload))

    shared.deployment.database.transact(extend)

    shown = words(pat.http.get(f"/conversations/{here}/turns/{turn.turn_id}"))
    assert all(each in shown for each in ("Epoch 1 compaction", "<So far>", "9 / 1 tokens $0.0123"))


def test_a_failed_turn_names_its_cause(shared, model):
    pat = shared.client()
    model.script(Error(401))
    here = pat.create()

    shown = words(pat.http.get(f"/conversations/{here}/turns/{pat.ask(here, 'Hello.').turn_id}"))

    assert all(each in shown for each in ("The Turn failed.", "model_credentials", "no response"))


def test_an_hours_pause_leaves_room_for_the_work(database_kind):
    chart = waterfall.lay_out([span(ModelSpan, 0, 2), span(PauseSpan, 2, 3602), span(ModelSpan, 3602, 3604)], ZERO)

    assert [(bar.left, bar.width, bar.seconds) for bar in chart.bars] == [(0, 40, 2), (40, 20, 3600), (60, 40, 2)]
    assert (chart.ticks, chart.is_shortened) == ([0, 1802, 3604], True)


@given(st.lists(st.tuples(st.sampled_from([ModelSpan, PauseSpan]), st.integers(0, 9), st.integers(0, 9)), min_size=1))
def test_bars_keep_their_order_and_stay_on_the_axis(database_kind, drawn):
    bars = waterfall.lay_out([span(kind, start, start + length) for kind, start, length in drawn], ZERO).bars

    assert all(0 <= bar.left <= bar.left + bar.width <= 100.001 for bar in bars)
    assert all((one.offset < other.offset) == (one.left < other.left) for one in bars for other in bars)
