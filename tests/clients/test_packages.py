"""The clients as packages: installed alone, type-checked, and running the examples of docs/how-to/clients.md."""

import os
import re
import sys

import pytest

from tests.clients.programs import ROOT, run

MANUAL = (ROOT / "docs/how-to/clients.md").read_text("utf-8")

# Each checker also fails on a suppression that suppresses nothing.
PYTHON_MISTAKES = """
from typing import assert_never
from junior_client import Junior, JuniorError, models

def mistakes(junior: Junior, turn: models.Turn, error: JuniorError) -> None:
    junior.send_message("c", txt="Hello.")  # type: ignore[call-arg]
    junior.create_conversation(visibility="secret")  # type: ignore[arg-type]
    turn.source.message_ts  # type: ignore[union-attr]
    known: models.ProblemCode | None = error.code  # type: ignore[assignment]
    typo: models.ProblemCode = "not_fuond"  # type: ignore[assignment]
    if isinstance(turn.source, models.SlackSource):
        turn.source.message_ts.split(".")
"""
TYPESCRIPT_MISTAKES = """
import type { Junior, JuniorError, Turn, TurnStatus } from "junior-client";

export function mistakes(junior: Junior, turn: Turn, error: JuniorError) {
  // @ts-expect-error
  junior.sendMessage("c", { txt: "Hello." });
  // @ts-expect-error
  junior.createConversation({ visibility: "secret" });
  // @ts-expect-error
  turn.source.messageTs;
  // @ts-expect-error
  error.code === "not_fuond";
  // @ts-expect-error
  const known: TurnStatus = turn.status;
  if (turn.source.kind === "slack") turn.source.messageTs.split(".");
}
"""


def write_examples(folder, language, suffix):
    """Each block of that language as a file, with the output that the manual shows for it."""
    blocks = re.findall(rf"```{language}\n(.*?)```\n(?:\n```text\n(.*?)```)?", MANUAL, re.DOTALL)
    assert blocks
    for number, (source, _) in enumerate(blocks):
        (folder / f"example{number}{suffix}").write_text(source, "utf-8")
    return {f"example{number}": output for number, (_, output) in enumerate(blocks)}


@pytest.fixture
def output_of(shared, model):
    def output(folder, *command):
        model.reset()
        model.script("Friday.")
        token = shared.deployment.token("pat@example.com")
        return run(
            folder, *command, env={"PATH": os.environ["PATH"], "JUNIOR_URL": shared.server.url, "JUNIOR_TOKEN": token}
        )

    return output


def test_the_python_package(tmp_path, output_of):
    python = tmp_path / "venv/bin/python"
    run(tmp_path, "uv", "venv", "--python", sys.executable, "venv")
    run(tmp_path, "uv", "pip", "install", "--python", python, ROOT / "clients/python")
    examples = write_examples(tmp_path, "python", ".py")
    (tmp_path / "mistakes.py").write_text(PYTHON_MISTAKES)

    run(tmp_path, sys.executable, "-m", "mypy", "--strict", "--python-executable", python, *tmp_path.glob("*.py"))

    assert {name: output_of(tmp_path, python, "-W", "error", f"{name}.py") for name in examples} == examples


def test_the_typescript_package(npm_package, npm_project, output_of):
    examples = write_examples(npm_project, "ts", ".ts")
    (npm_project / "mistakes.ts").write_text(TYPESCRIPT_MISTAKES)
    (npm_project / "node.d.ts").write_text("declare const process: { env: Record<string, string | undefined> };")

    options = ["--strict", "--module", "nodenext", "--target", "es2022", "--skipDefaultLibCheck"]
    run(npm_project, npm_package / "node_modules/.bin/tsc", *options, *npm_project.glob("*.ts"))

    assert {name: output_of(npm_project, "node", f"{name}.js") for name in examples} == examples


def test_typescript_leaves_a_quiet_stream_at_a_signal_or_a_timeout(npm_project, shared):
    script = """
    import { Junior } from "junior-client";

    const [url, token, id] = process.argv.slice(1);
    const nameOf = (event) => event.catch((error) => error.name);
    console.log(await nameOf(new Junior(url, token).events(id, { signal: AbortSignal.timeout(200) }).next()));
    const impatient = new Junior(url, token, { timeoutMs: 200 });
    console.log(await nameOf(impatient.streamEvents(id).then((events) => events.next())));
    """
    pat = shared.client()
    arguments = shared.server.url, pat.token, pat.create()

    output = run(npm_project, "node", "--input-type=module", "--eval", script, "--", *arguments)

    assert output.split() == ["TimeoutError", "ConnectionFailed"]
