"""A root Turn and its children share one set of limits, and one mention causes few posts."""

import itertools

import pytest

from junior.contract import TurnRecord
from junior.testing import probe
from junior.testing.model import Call, Say
from tests.automations.test_children import CHILD, spawn
from tests.automations.test_tasks import schedule


def is_child(request):
    return any(CHILD in part for part in request.parts)


def family(child_reply, children=8):
    """A parent that starts children and then has something to say about every result."""

    def reply(request):
        if is_child(request):
            return child_reply
        return "Noted." if request.results else Say(calls=[spawn(f"Part {n}.") for n in range(children)])

    return reply


def test_children_on_several_workers_share_the_tool_calls_and_there_is_one_notice(own, model, slack, channel):
    own.serve(JUNIOR_TURN_TOOL_CALLS="20").deployment.worker(JUNIOR_TURN_TOOL_CALLS="20")
    model.otherwise = family(Call("record"))
    asked = slack.mention(channel, "Go.")

    *replies, notice = own.posts(asked)
    [turn] = own.pat.turns(own.thread(asked))
    assert (turn.error.code, "JUNIOR_TURN_TOOL_CALLS" in notice) == ("tool_call_limit", True)
    assert replies in ([], ["Noted."])  # the children may use the calls up before the parent's first reply
    children = own.children(own.thread(asked))
    assert 0 < sum(len(probe.recorded(own.deployment.folder, child)) for child in children) <= 20 - len(children)

    model.otherwise = family("Done.", children=2)
    again = slack.mention(channel, "Go.")
    assert set(own.posts(again)) == {"Noted."}


@pytest.mark.parametrize("database_kind", ["sqlite"])
def test_children_share_the_default_cost_limit_and_the_time_limit(own, model):
    own.serve(AI_MODEL="openai-chat:gpt-4o", JUNIOR_TURN_SECONDS="60")
    model.otherwise = family(Say("Done.", input_tokens=10, output_tokens=300_000), children=4)  # $3 each
    own.pat.send(dear := own.pat.create(), "Go.")
    assert own.pat.wait_for_turns(dear, "failed")[0].error.code == "cost_limit"

    model.otherwise = family(Call("approve", id="call_1"), children=2)
    own.pat.send(slow := own.pat.create(), "Go.")
    own.settle()
    waiting = [(child, own.pat.turns(child)[0].turn_id) for child in own.children(slow)]
    for _, turn_id in waiting:
        own.edit(TurnRecord, turn_id, seconds=30.0)
    own.pat.resume(*waiting[0], "call_1", "Approved.")
    assert own.pat.wait_for_turns(slow, "failed")[0].error.code == "time_limit"
    own.pat.wait_for_turns(waiting[1][0], "cancelled")


def test_tokens_bound_a_model_of_unknown_price(junior, model):
    model.otherwise = Say(calls=[Call("record")], input_tokens=900_000)
    turn = junior.pat.ask(junior.pat.create(), "Go.")

    assert (turn.error.code, turn.usage.cost_usd, len(model.requests)) == ("token_limit", None, 6)


def test_a_long_job_finishes_under_the_defaults_and_posts_few_updates(junior, model, slack, channel):
    growing = [Say(f"Step {n}.", [Call("currentTime")], input_tokens=10_000 + 1_500 * n) for n in range(60)]
    model.script(*growing, "The pull request is open.")
    asked = slack.mention(channel, "Fix the test.")

    *updates, reply = junior.posts(asked)
    assert updates == [f"Step {n}." for n in range(8)]
    assert reply.startswith("The pull request is open.\n\nSome progress updates were not posted")
    assert len(junior.pat.messages(junior.thread(asked))) == 62


def test_results_that_come_one_by_one_are_not_each_posted(junior, model, slack, channel):
    replies = itertools.count()

    def reply(request):
        if is_child(request):
            return "Done."
        if request.messages[-1]["role"] == "tool":
            return f"Waiting {next(replies)}."
        return spawn() if len(request.results) < 12 else "All done."

    model.otherwise = reply
    *updates, last = junior.posts(slack.mention(channel, "Go."))

    assert (updates, last.startswith("All done.")) == ([f"Waiting {n}." for n in range(8)], True)


def test_a_turn_cannot_multiply_its_limits_by_running_a_task_again_and_again(junior, model, slack, channel):
    again = Call("changeTask", {"id": schedule(junior, channel)["taskId"], "run_now": True})
    model.script("Report.", "Report.", when="<task")
    for _ in range(2):
        model.script(again, again, again, "It runs.", when="Run it.")
        assert junior.posts(slack.mention(channel, "Run it.")) == ["It runs."]

    assert junior.posts(channel).count("Report.") == 2
    assert any("has started a run of that task" in result for request in model.requests for result in request.results)


def test_a_turn_brings_up_25_cards_at_most(junior, model, slack, channel):
    results = junior.use(channel, *(Call("addReviewItem", {"title": f"Item {n}"}) for n in range(27)))

    assert sum(isinstance(result, dict) and "at most 25" in result.get("error", "") for result in results) == 2
