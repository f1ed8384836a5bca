"""Skills and manifests as people write them, sound and broken."""

import json
import re
import shutil
from pathlib import Path

import jsonschema
import pytest
import yaml

from junior.plugins import catalogue, manifests
from junior.testing.needs import needs

ROOT = Path(__file__).parents[2]
THEIRS = ROOT.parent / "shared/data/junior-plugins"
SCHEMA = json.loads((ROOT / "schemas/plugin/manifest.json").read_text("utf-8"))

SKILL = "---\nname: triage\ndescription: Sort a bug report.\n---\n\nLabel it.\n\n---\nThen say so.\n"
MANIFEST = "name: shop\ndescription: The shop\n"
BOMB = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 12))


def load(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return catalogue.load(folder)


def lines(check):
    found = [re.split(r"  +", line, maxsplit=2) for line in check.stdout.splitlines()]
    return [f"{status} {text}" for status, subject, text in found if subject == "Plugins"]


def test_the_plugins_of_getsentry_junior_load_unchanged_and_check_says_what_is_idle(sqlite_deployment, model):
    needs(THEIRS.is_dir(), f"Put the plugins of getsentry/junior in {THEIRS}.")
    shutil.copytree(THEIRS, sqlite_deployment.folder / "app/plugins")
    for path in THEIRS.glob("*/plugin.yaml"):
        jsonschema.validate(yaml.safe_load(path.read_bytes()), SCHEMA)
    model.script("OK")
    check = sqlite_deployment.run("check", GITHUB_APP_ID="7", SENTRY_AUTH_TOKEN="sntrys_static")
    idle = "warn app/plugins/{}: read, but not acted on: {}".format
    assert lines(check) == [
        "ok Read the skills github-issues, notion, sentry.",
        "ok Read the plugin datadog, which lacks no setting.",
        "warn Read the plugin github. For its tools to work, set GITHUB_APP_PRIVATE_KEY and GITHUB_INSTALLATION_ID, "
        "or else GITHUB_TOKEN.",
        "ok Read the plugin linear, which lacks no setting.",
        "ok Read the plugin notion, which lacks no setting.",
        "ok Read the plugin sentry, which lacks no setting.",
        idle("github/plugin.yaml", "capabilities"),
        idle("sentry/plugin.yaml", "capabilities"),
        idle("github/skills/github-issues/SKILL.md", "allowed-tools"),
        idle("sentry/skills/sentry/SKILL.md", "allowed-tools"),
    ]
    assert check.returncode == 0


def test_a_broken_manifest_fails_the_check_and_junior_still_runs_with_its_skills(sqlite_deployment, model):
    sqlite_deployment.write("app/plugins/shop/plugin.yaml", MANIFEST + "mpc:\n  url: https://shop.example\n")
    sqlite_deployment.write("app/plugins/shop/skills/triage/SKILL.md", SKILL)
    fault = "Left out: app/plugins/shop/plugin.yaml, line 3: mpc: unknown key"
    model.script("OK", "Labelled.")
    check = sqlite_deployment.run("check")
    assert (check.returncode, lines(check)) == (1, ["ok Read the skills triage.", f"FAIL {fault}"])
    chat = sqlite_deployment.run("chat", "-p", "/triage it")
    assert (chat.stdout, chat.stderr) == ("Labelled.\n", f"{fault}\n")
    assert "Label it." in model.requests[-1].parts[0]


def test_the_keys_that_the_schema_calls_idle_are_those_that_check_lists():
    sections = [SCHEMA, *SCHEMA["$defs"].values()]
    keys = [pair for section in sections for pair in section.get("properties", {}).items()]
    assert {name for name, key in keys if key.get("description") == "Read, but not acted on."} == manifests.IGNORED_KEYS


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("skills/triage/SKILL.md", "\ufeff" + SKILL.replace("\n", "\r\n")),
        ("skills/triage/SKILL.md", "\n \n" + SKILL.replace("---\n", "---  \n", 2)),
        ("skills/triage/SKILL.md", SKILL.replace("Sort a", ">\n  Sort\n  a")),
        ("Skills/Triage/skill.MD", SKILL.replace("name: triage", "Name: Triage")),
    ],
)
def test_how_a_skill_was_saved_changes_nothing(tmp_path, path, text):
    shelf = path.partition("/")[0]
    found = load(tmp_path, {path: text, f"{shelf}/README.md": "Ours.", f"{shelf}/.git/HEAD": ""})
    skill = found.skills["triage"]
    assert (skill.description, skill.body) == ("Sort a bug report.", "Label it.\n\n---\nThen say so.")
    assert (skill.folder, found.faults, found.notes) == ((tmp_path / path).parent, (), ())


def test_how_a_manifest_was_saved_changes_nothing_and_its_values_stay_text(tmp_path):
    text = f"\ufeff{MANIFEST}\nMCP:\n  Command: shop\n  args: [--port, 0800, no, 2026-01-01]\n  env: {{Url: 1.10}}\n"
    server = load(tmp_path, {"Plugins/shop/Plugin.yml": text.replace("\n", "\r\n")}).plugins["shop"].mcp
    assert (server.command, server.args, server.env) == (
        "shop",
        ["--port", "0800", "no", "2026-01-01"],
        {"Url": "1.10"},
    )


def test_a_setting_is_missing_only_if_it_is_used_and_has_no_default(tmp_path, monkeypatch):
    text = """env-vars:
  SHOP_HOST: {default: shop.example}
  SHOP_KEY:
command-env: {A: "${SHOP_IDLE}"}
mcp:
  url: https://${SHOP_HOST}/mcp
  headers: {Key: "${SHOP_KEY}"}
"""
    plugin = load(tmp_path, {"plugins/shop/plugin.yaml": MANIFEST + text}).plugins["shop"]
    assert manifests.missing_settings(plugin) == "SHOP_KEY"
    monkeypatch.setenv("SHOP_KEY", "k")
    assert (manifests.missing_settings(plugin), manifests.fill(plugin, plugin.mcp.url)) == (
        "",
        "https://shop.example/mcp",
    )


def test_a_skill_that_only_strays_from_the_specification_loads_with_notes(tmp_path):
    text = SKILL.replace("report.\n", "report.\nmetadata: {a: [1]}\nargument-hint: x\n") + "x" * 40_000
    found = load(tmp_path, {"skills/sorting/SKILL.md": text})
    assert list(found.skills) == ["triage"]
    assert [note.partition("SKILL.md")[2] for note in found.notes] == [
        ", line 2: the skill is triage, so its folder should have that name",
        ": read, but not acted on: argument-hint",
        ": only 40,000 characters are loaded: move the rest to other files",
    ]


BROKEN_SKILLS = [
    ("", "line 1: it must start with `---`"),
    ("---\nname: x\ndescription: y\n", "line 1: the front matter needs a closing `---`"),
    ("---\n---\nText", "`name` is missing"),
    ("---\n- x\n---\n", "line 2: `name` is missing"),
    (SKILL.replace("Sort a bug report.", "' '"), "line 3: `description` is missing"),
    (SKILL.replace("Sort a bug report.", "[a]"), "line 3: description: this must be text"),
    (SKILL.replace("Sort a bug report.", "x" * 4097), "line 3: description: it has 4,097 characters"),
    ("\n\n" + SKILL.replace("Sort", "Use when: sort"), "line 5: mapping values are not allowed here. Quote a value"),
    (SKILL.replace("triage", "../etc"), "line 2: name: use letters and digits"),
    (SKILL.replace("triage", "a--b"), "line 2: name: use letters and digits"),
    (SKILL.replace("description", "NAME"), "line 3: each key must be plain text, and given once"),
    (SKILL.replace("Sort", "\x1b"), "line 3: YAML does not allow the character U+001B"),
    (SKILL.replace("Sort", "!!python/name:os.getcwd"), "line 3: could not determine a constructor"),
    (SKILL.replace("Sort", "!!bool"), "a value does not fit its tag"),
    (SKILL.replace("Label", "Étiquette").encode("latin-1"), "line 6: save it as UTF-8"),
    (f"---\n{BOMB}---\n", "over 200,000 values"),
    (SKILL + "x" * 2**20, "it is over 1 MiB"),
    (SKILL, "the name triage is taken by"),
]
BROKEN_MANIFESTS = [
    ("", "it is empty"),
    ("name: x\n", "line 1: the manifest: `description` is missing"),
    ("description: x\nname: a/b\n", "line 2: name: String should match"),
    (
        MANIFEST + "mcp:\n  url: https://a.example\n  allowed_tools:\n    - a\n",
        "line 5: mcp.allowed_tools: unknown key",
    ),
    (MANIFEST + "mcp:\n  url: https://a.example\n  allowed-tools:\n", "line 5: mcp: 'allowed-tools' is null"),
    (MANIFEST + "mcp:\n  url: a.example\n", "line 4: mcp.url: String should match"),
    (MANIFEST + "mcp:\n  command: a\n  args: a b\n", "line 5: mcp.args: Input should be a valid list"),
    (MANIFEST + "mcp:\n\turl: a\n", "Line 4 is indented with a tab"),
    (MANIFEST + "credentials:\n  type: basic\n", "line 4: credentials: Input tag 'basic'"),
    (MANIFEST + "credentials:\n  type: oauth-bearer\n", "line 4: credentials: `api-domains` is missing"),
    (
        MANIFEST + "oauth: " + json.dumps(SCHEMA["$defs"]["PluginOauth"]["examples"][0]),
        "line 3: oauth: this needs `credentials`",
    ),
    (MANIFEST + "target: &a {a: *a}", "line 3: this is nested more than 50 deep"),
    (MANIFEST + "#" * 2**16, "it is over 64 KiB"),
    (MANIFEST, "the name shop is taken by"),
]
BROKEN = [
    *(("skills/wrong/SKILL.md", *case) for case in BROKEN_SKILLS),
    *(("plugins/wrong/plugin.yaml", *case) for case in BROKEN_MANIFESTS),
    ("skills/SKILL.md", SKILL, "it needs a folder of its own"),
    ("skills/wrong/SKILL.md/notes.txt", "", "there is no such file"),
    ("plugins/shop/skills", "", "Not a directory"),
]


@pytest.mark.parametrize(("path", "text", "cause"), BROKEN, ids=[cause for *_, cause in BROKEN])
def test_what_is_broken_is_named_with_its_line_and_cause_and_the_rest_loads(tmp_path, path, text, cause):
    found = load(tmp_path, {"skills/triage/SKILL.md": SKILL, "plugins/shop/plugin.yaml": MANIFEST, path: text})
    assert (list(found.skills), list(found.plugins)) == (["triage"], ["shop"])
    [fault] = found.faults
    assert cause in fault
    assert str(tmp_path / path.removesuffix("/notes.txt")) in fault
