"""What each trial plays: three people write in one Conversation, and the model answers from the history alone.

Pat's Turn calls two tools, starts a child, waits for an approval, and ends in a reply that takes two posts in Slack.
"""

import collections
import json

from junior.testing.model import Call, Cut, Say

ANSWERS = ["Answer 1.", "Answer 2.", "Answer 3."]
REPORT = [f"Line {number:03} of the report, which is {'far ' * 40}too long for one post." for number in range(70)]
EFFECTS = ["tag", "build", "deploy"]

# For each kind of input, the responses that follow it.
_SCRIPT = {
    "Ask 1": [
        (ANSWERS[0], [Call("look"), Call("change", {"what": "tag"})]),
        ("", [Call("spawnAgent", {"task": "Build it."})]),
        ("A child is on it.", []),
    ],
    "Ask 2": [(ANSWERS[1], [])],
    "Ask 3": [(ANSWERS[2], [])],
    "<parent-agent-task": [("", [Call("change", {"what": "build"})]), ("Built.", [])],
    "<agent-result": [("", [Call("change", {"what": "deploy"})])],
    "<tool-outcome": [(["\n".join(REPORT)], [])],
}
_STEPS = [(cue, number) for cue, responses in _SCRIPT.items() for number in range(len(responses))]

INPUT_TOKENS = 2 ** len(_STEPS) - 1
"""Each response costs its own power of two, so one that is counted twice cannot hide one that is left out."""
OPTIONAL_TOKENS = INPUT_TOKENS + 1
"""The cost of a response that comes in some orders of events, and not in others."""


class Model:
    """A request that is made again gets the same response. A call whose outcome is unknown is not made again."""

    def __init__(self, fake):
        self.failures = {}
        """Replies that take the place of the usual one, by the model's name and the number of its request."""
        self.verdicts, self.was_cut = 0, False
        self._asked = collections.Counter()
        fake.otherwise = self._unless_failing(self._respond)
        fake.guardian_reply = self._unless_failing(self._judge)
        fake.fast_reply = self._unless_failing(lambda request: Say("A release", input_tokens=0, output_tokens=0))

    def _unless_failing(self, answer):
        def reply(request):
            self._asked[request.model] += 1
            failure = self.failures.pop((request.model, self._asked[request.model]), None)
            self.was_cut |= isinstance(failure, Cut)
            return failure or answer(request)

        return reply

    def _judge(self, request):
        self.verdicts += 1
        call = request.parts[-1].rpartition("<call")[2]
        return Say("ask" if "deploy" in call else "allow", input_tokens=0, output_tokens=1)

    def _respond(self, request):
        roles = [message["role"] for message in request.messages]
        number = roles[::-1][: roles[::-1].index("user")].count("assistant")
        cue = next(cue for cue in reversed(_SCRIPT) if cue in request.parts[-1])
        if cue == "<tool-outcome" and (made := _last_change(request)) != "deploy":
            # Guardian gave no verdict, so an earlier call had to be approved too.
            cue, number = {"tag": "Ask 1", "build": "<parent-agent-task"}[made], number + 1
        elif cue == "<agent-result" and 'status="paused"' in request.parts[-1]:
            return Say("The child waits for an approval.", input_tokens=OPTIONAL_TOKENS, output_tokens=0)
        elif cue == "<agent-result" and number:  # the call was interrupted before it came to an approval
            cue, number = "<tool-outcome", 0
        text, calls = _SCRIPT[cue][number]
        return Say(text, calls, input_tokens=2 ** _STEPS.index((cue, number)), output_tokens=0)


def _last_change(request):
    calls = [call["function"] for message in request.messages for call in message.get("tool_calls") or []]
    return [json.loads(call["arguments"])["what"] for call in calls if call["name"] == "change"][-1]


def is_from_model(text):
    said = (reply if isinstance(reply, str) else reply[0] for replies in _SCRIPT.values() for reply, _ in replies)
    return text in said
