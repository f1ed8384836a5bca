"""Shows that the scenarios can fail. `nox -s faults` runs this file, which pytest does not find by itself."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Fault:
    name: str
    module: str
    sound: str
    faulty: str
    scenario: str
    entry: str
    symptom: str
    """A line of the diff, so that a copy which is merely broken does not count."""


FAULTS = [
    Fault(
        "web input gets Delivery",
        "worker/delivery.py",
        "if sources.has_delivery(source) else",
        'if sources.has_delivery(source) or source.kind == "web" else',
        "Web input in a Slack-linked Conversation has the thread as Location, and stays off Slack",
        "slack-webhook",
        "+  delivery: true",
    ),
    Fault(
        "a threadless wake is dropped",
        "automations/events.py",
        "    if not orders:\n",
        "    if not orders or (conversation.location and not conversation.location.thread_ts):\n",
        "A Watch's wake has no Actor, and is delivered to the Conversation's Location (channel)",
        "events-api",
        "+runs: []",
    ),
    Fault(
        "a child copies the Location",
        "automations/children/tools.py",
        "parent_conversation_id=run.conversation_id)",
        "parent_conversation_id=run.conversation_id, location=run.location)",
        "A Slack parent's child reads its Location without Delivery, and the parent takes the result to Slack",
        "slack-webhook",
        "+    location: thread",
    ),
    Fault(
        "a resume forgets the Actor",
        "store/conversations/turn_states.py",
        "        waiting_on=[call_id for",
        "        actor_id=None,\n        waiting_on=[call_id for",
        "A Turn resumed after a pause has its Source, Actor and Location, and still no Delivery",
        "http",
        "+  actor: none",
    ),
    Fault(
        "a Message is stored only when delivered",
        "store/conversations/turn_output.py",
        '        messages.add(session, turn.conversation_id, "assistant"',
        '        if turn.source.kind not in ("web", "local", "agent_invocation"):\n'
        '            messages.add(session, turn.conversation_id, "assistant"',
        "Web input in a new Conversation has no Location or Delivery",
        "http",
        "-- role: assistant",
    ),
]


def planted(fault):
    text = (ROOT / "src/junior" / fault.module).read_text("utf-8")
    assert text.count(fault.sound) == 1, f"{fault.module} has changed: plant {fault.name!r} anew in {__file__}"
    return text.replace(fault.sound, fault.faulty)


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.name)
def test_a_fault_fails_its_scenario(tmp_path, fault):
    for folder in ("src", "scenarios"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__"))

    def run():
        command = [sys.executable, "-m", "junior_cli", "scenarios", "-k", fault.scenario, "--entry", fault.entry]
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "src")}
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300)

    sound = run()
    assert sound.returncode == 0, sound.stdout + sound.stderr
    (tmp_path / "src/junior" / fault.module).write_text(planted(fault), "utf-8")
    faulty = run()
    assert faulty.returncode == 1, faulty.stdout + faulty.stderr
    assert "0 passed, 1 failed." in faulty.stdout, faulty.stdout + faulty.stderr
    assert fault.symptom in faulty.stdout.splitlines(), faulty.stdout
