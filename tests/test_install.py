"""Junior as a stranger gets it: installed outside the checkout, with none of the tools for developing it."""

import functools
import re
import shutil
import subprocess
import sys
import sysconfig
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import httpx2
import pexpect

from junior.testing import processes
from junior.testing.needs import needs

ROOT = Path(__file__).parents[1]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(folder):
    run("uv", "build", "--wheel", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """Of a repository that holds the working tree, committed or not."""
    run("git", "init", "--bare", folder)
    git = functools.partial(run, "git", "--git-dir", folder, "--work-tree", ROOT, cwd=ROOT)
    git("add", "--all")
    git("-c", "user.name=Pat", "-c", "user.email=pat@example.com", "commit", "--no-gpg-sign", "--message", "Junior")
    return f"git+{folder.as_uri()}"


def lend_bytecode(environment):
    """Compiling the libraries would be a third of this test. Python ignores bytecode that does not match its source."""
    ours = Path(sysconfig.get_path("purelib"))
    theirs = environment / ours.relative_to(sys.prefix)
    for cache in ours.rglob("__pycache__"):
        if (copy := theirs / cache.relative_to(ours)).parent.exists():
            shutil.copytree(cache, copy, dirs_exist_ok=True)


@contextmanager
def serving(program, **options):
    """At a terminal, since no log gets the first admin's link."""
    with pexpect.spawn(str(program), ["serve", "--port", "0"], encoding="utf-8", timeout=300, **options) as server:
        server.expect(r"(?s)(http://[\d.:]+)/login/link\?code=([\w-]+)\s.*listening")
        yield server.match.groups()
        server.sendintr()
        server.expect(pexpect.EOF)
        assert server.wait() == 0


def first_day(environment, home, model):
    """Gives `junior`, run in the new app's folder."""
    home.mkdir()
    program, app = environment / "bin/junior", home / "teams/our app"
    settings = processes.environment(model.settings | {"HOME": str(home), "PYTHONPATH": ""})
    junior = functools.partial(run, program, cwd=app, env=settings)

    assert "cd 'teams/our app'\n  cp .env.example" in junior("init", "teams/our app", cwd=home)
    assert ".env" in (app / ".gitignore").read_text().split()
    (app / ".env").write_bytes((app / ".env.example").read_bytes())
    junior("upgrade")
    model.script("Hello yourself.")
    assert junior("chat", "-p", "Hello") == "Hello yourself.\n"

    with (
        serving(program, cwd=app, env=settings) as (url, code),
        httpx2.Client(base_url=url, headers={"Origin": url}, follow_redirects=True, trust_env=False) as browser,
    ):
        page = browser.post("/login/link", data={"code": code, "email": "pat@example.com"})
        assert (page.status_code, page.url.path.startswith("/login")) == (200, False)
        assets = re.findall(r'"(/static/[^"]+)"', page.text)
        assert {browser.get(asset).status_code for asset in assets} == {200}
    return junior


def run_the_guides_pytest_examples(environment, folder):
    """With no conftest.py, so the fixtures can come only from the plugin."""
    guide = (ROOT / "docs/how-to/scenarios.md").read_text("utf-8")
    for source, path in re.findall(r"```\w+\n(# (\S+)\n.*?)```", guide, re.DOTALL):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(source, "utf-8")
    settings = processes.environment({"HOME": str(folder), "PYTHONPATH": ""})
    pytest = [environment / "bin/pytest", "-W", "error", "-k", "hang_up or http"]
    assert "3 passed" in run(*pytest, cwd=folder, env=settings)


def test_the_pytest_plugin_imports_only_itself_and_the_standard_library():
    """pytest loads it in every project that has Junior installed."""
    code = "import sys, pytest; old = set(sys.modules); import junior.testing.fixtures; print(*set(sys.modules) - old)"
    loaded = run(sys.executable, "-c", code).split()
    added = {name for name in loaded if name.partition(".")[0] not in sys.stdlib_module_names}
    assert added == {"junior", "junior.testing", "junior.testing.fixtures", "junior.testing.needs"}


def test_the_wheel_and_a_git_url_each_install_a_junior_that_works(model, tmp_path):
    """They take turns in one environment, to save time."""
    needs(shutil.which("git"), "git")
    environment, locked = tmp_path / "environment", tmp_path / "locked.txt"
    run("uv", "venv", "--python", sys.executable, environment)
    run("uv", "export", "--frozen", "--no-hashes", "--no-emit-project", "--output-file", locked, cwd=ROOT)
    install = functools.partial(run, "uv", "pip", "install", "--python", environment, "--constraints", locked)

    install(wheel(tmp_path / "dist"))
    lend_bytecode(environment)
    junior = first_day(environment, tmp_path / "pat", model)
    model.script("OK")
    check = junior("check")
    assert "Read SOUL.md, the tool onCall." in check
    assert "Read the skills change-code, github, handover, review-code, sentry." in check
    assert "not acted on" not in check
    assert "2 passed, 0 failed" in junior("scenarios", "scenarios", "--entry", "http")

    run("uv", "pip", "uninstall", "--python", environment, "junior")
    install(git_url(tmp_path / "junior.git"))
    junior = first_day(environment, tmp_path / "sam", model)
    (tmp_path / "sam/teams/our app/app/tools/broken.py").write_text("raise RuntimeError")  # shipped tables ignore it
    shipped = junior("scenarios", "-k", "local input has no", "--junit", tmp_path / "report.xml")
    assert "1 passed, 0 failed." in shipped
    assert Path(ElementTree.parse(tmp_path / "report.xml").find(".//testcase").get("file")).is_relative_to(environment)

    install("pytest")
    run_the_guides_pytest_examples(environment, tmp_path / "kim")
