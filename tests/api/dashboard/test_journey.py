"""A person's day in a real browser, and what others see of it."""

import os
import re
from pathlib import Path

import pytest
import yaml
from playwright.sync_api import expect
from yarl import URL

from junior.contract import SignInPage
from junior.store.conversations import conversations
from junior.testing import probe, waiting
from junior.testing.deployment import Deployment
from junior.testing.model import Call, Hold, Say
from junior.testing.oauth import FakeOauth
from junior.testing.scenarios.browser import confirmation_code
from junior.testing.slack import TEAM
from tests.api.dashboard import visitors
from tests.slack.installed import Installed
from tests.support import routes

SCENARIOS = Path(__file__).parents[3] / "scenarios"
CONNECTIONS = yaml.safe_load((SCENARIOS / "connections.yaml").read_text())
QUESTION = {"title": "Ship build 7?", "question": "It is green.", "fields": [{"id": "to", "label": "Region"}]}


@pytest.fixture(scope="module")
def oauth():
    with FakeOauth() as server:
        yield server
        server.verify()


@pytest.fixture(scope="module")
def installed(model_server, slack_server, oauth, tmp_path_factory):
    settings = model_server.settings | slack_server.settings | CONNECTIONS["settings"] | {"TRACKER_URL": oauth.url}
    with Deployment(tmp_path_factory.mktemp("journey"), settings) as deployment:
        deployment.write("app/tools/probes.py", (SCENARIOS / "app/tools/probes.py").read_text())
        deployment.write("app/plugins/tracker/plugin.yaml", CONNECTIONS["app"]["plugins/tracker/plugin.yaml"])
        yield Installed(deployment, slack_server).serve()
        assert "Traceback" not in deployment.logs


@pytest.fixture
def junior(installed, model, slack):
    slack.webhook = f"{installed.server.url}/api/webhooks/slack"
    yield installed
    print(installed.deployment.logs)


def log_in(browser, junior, email):
    page = browser.open(visitors.link_for(junior.deployment, junior.server, email))
    page.get_by_role("button", name="Log in").click()
    page.wait_for_url("**/conversations")
    return page


def write(page, text):
    page.wait_for_load_state()
    page.get_by_role("textbox", name="Message").fill(text)
    page.keyboard.press("Enter")
    expect(page.get_by_role("log")).to_contain_text(text)
    expect(page.get_by_role("textbox", name="Message")).to_have_value("")


def said(page):
    return page.locator(".message .prose")


def page_paths():
    """The dashboard's pages, so that a new one cannot be forgotten here."""
    return [path for method, path in routes.dashboard() if method == "GET"]


def test_a_file_that_is_too_large_or_has_changed_is_named_and_files_need_no_text(junior, model, browser, tmp_path):
    model.script("Read.")
    (small := tmp_path / "notes.txt").write_text("Tuesday")
    with (large := tmp_path / "disk.iso").open("wb") as file:
        file.truncate(100 * 2**20 + 1)
    page = log_in(browser, junior, "lee@example.com")
    page.get_by_role("link", name="New Conversation").first.click()
    page.wait_for_url("**/+new")
    page.get_by_label("Files").set_input_files([large, small])
    expect(page.locator("#cause")).to_have_text("disk.iso is over 100 MiB, so it is not attached.")
    os.utime(small, (0, 0))
    page.get_by_role("button", name="Send").click()
    expect(page.locator("#cause")).to_contain_text("notes.txt has changed or moved")
    page.get_by_label("Files").set_input_files([large, small])
    page.get_by_role("button", name="Send").click()
    expect(said(page)).to_have_text(["Read."])
    expect(page.locator(".message .file")).to_have_text([re.compile("notes.txt")])


def test_chat_review_a_task_and_erasure(junior, model, slack, browser, accessible):
    slack.workspace.add_channel("releases")
    model.fast_reply = "Build 7"
    reply = Hold(Say(["Build 7 is ", "**green**. ![chart](https://example.com/chart.png)"]), midway=True)
    model.script(Call("search"), Call("addReviewItem", QUESTION), reply, "Shipping to Europe.")
    page = log_in(browser, junior, "pat@example.com")
    visited = {"/people", "/audit"}  # these are for admins, and test_admin.py audits them

    def audit():
        accessible(page)
        visited.add(URL(page.url).path)

    def follow(role, name):
        with page.expect_navigation():
            page.get_by_role(role, name=name).first.click()

    follow("link", "New Conversation")
    audit()
    page.get_by_label("Files").set_input_files({"name": "log.txt", "mimeType": "text/plain", "buffer": b"All good"})
    write(page, "Is <b>build 7</b> green?")
    conversation = URL(page.url).name
    expect(page.get_by_role("link", name="log.txt")).to_be_visible()
    expect(page.get_by_role("listitem")).to_have_text(re.compile(r"search\s*running"))
    write(page, "Ask me where to ship it.")
    expect(page.get_by_role("log")).to_contain_text("Waiting")
    waiting.until(lambda: conversation in probe.held(junior.deployment.folder), "the tool to be held")
    probe.release(junior.deployment.folder, conversation)

    transcript = ["Is <b>build 7</b> green?", "Ask me where to ship it.", "Build 7 is green. Image: chart"]
    expect(said(page)).to_have_text(transcript)
    page.get_by_role("textbox", name="Message").fill("Half a thought")
    page.reload()
    expect(said(page)).to_have_text(transcript)
    expect(page.get_by_role("textbox", name="Message")).to_have_value("Half a thought")
    audit()
    reply.release()
    expect(page.get_by_role("heading", level=1)).to_have_text("Build 7")
    expect(said(page)).to_have_text(transcript)
    junior.client().wait_for_turns(conversation, "completed")  # one, so the second input steered it

    follow("link", "Timeline")
    audit()
    follow("link", re.compile("^Review"))
    audit()
    follow("link", "Ship build 7?")
    audit()
    page.get_by_label("Region").fill("Europe")
    follow("button", "Answer")
    follow("link", re.compile("^Build 7"))
    expect(said(page).last).to_have_text("Shipping to Europe.")
    expect(page.get_by_role("link", name="Ship build 7?")).to_contain_text("Answered")

    page.goto("/automations/scheduled-tasks/new")
    page.get_by_label("Instructions").fill("Sum up the builds.")
    page.get_by_label("Runs").select_option("cron")
    page.get_by_label("Cron line").fill("0 0 29 2 *")
    page.get_by_label("Slack channel").fill("#releases")
    audit()
    follow("button", "Create the task")
    [task] = junior.client().http.get("/api/scheduled-tasks").json()["items"]
    assert task["instructions"] == "Sum up the builds."

    watch = {"resource": "github:acme/shop#7", "instructions": "Tell me."}
    watch = junior.client().http.post(f"/api/conversations/{conversation}/watches", json=watch).json()
    ids = {"conversationId": conversation, "taskId": task["taskId"], "watchId": watch["watchId"]}
    for path in page_paths():
        is_page = not re.search(r"^/$|^/login|/live$|^/oauth|/github/|\{turnId|\{itemId", path)  # tested apart
        if is_page and path.format(**ids) not in visited:
            page.goto(path.format(**ids))
            audit()

    page.goto(f"/conversations/{conversation}")
    follow("link", "Erase")
    follow("button", "Erase for good")
    expect(page.get_by_role("log")).to_contain_text("The transcript has expired")
    audit()
    assert junior.client().messages(conversation) == []
    for address in (visitors.link_for(junior.deployment, junior.server, "sam@example.com"), junior.server.url):
        accessible(browser.open(address))


def test_a_crash_and_a_lost_answer_lose_and_double_nothing(junior, model, browser):
    browser.excuse("net::ERR_")
    model.script(Hold(Say(["A first ", "try"]), midway=True), "A second try.", "Once.", Hold("Never.", midway=True))
    conversation = junior.client().create()
    page = browser.open(f"{junior.server.url}/conversations/{conversation}", junior.client().token)
    box, send = page.get_by_role("textbox", name="Message"), page.get_by_role("button", name="Send")
    write(page, "Before")
    expect(said(page)).to_have_text(["Before", "A first try"])

    junior.server.kill()
    box.fill("During")
    send.click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(page.get_by_text("connection to Junior is lost")).to_be_visible()
    junior.deployment.database.transact(lambda session: conversations.change(session, conversation, due_at=session.now))
    junior.serve("--port", str(URL(junior.server.url).port))
    expect(said(page)).to_have_text(["Before", "A second try."])
    expect(page.get_by_text("connection to Junior is lost")).to_be_hidden()

    def lose_the_answer(route):
        route.fetch(max_redirects=0)
        route.abort()

    page.route(page.url, lose_the_answer, times=1)
    send.click()
    transcript = ["Before", "A second try.", "During", "Once."]
    expect(said(page)).to_have_text(transcript)
    page.reload()
    expect(box).to_have_value("During")
    send.click()
    expect(box).to_have_value("")

    write(page, "After")
    expect(said(page)).to_have_text([*transcript, "After", "Never."])
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_role("log")).to_contain_text("Cancelled")
    expect(said(page)).to_have_text([*transcript, "After"])


def test_a_form_that_is_sent_after_its_login_has_ended_is_sent_again_by_a_reload(junior, browser):
    browser.excuse("401")
    page = log_in(browser, junior, email := visitors.new_email())
    page.goto("/settings")
    page.get_by_label("What is the new token for?").fill("Typed once")
    page.context.clear_cookies()
    page.keyboard.press("Enter")
    expect(page.get_by_text("Nothing was saved.")).to_be_visible()

    other_tab = page.context.new_page()
    other_tab.goto(visitors.link_for(junior.deployment, junior.server, email))
    other_tab.get_by_role("button", name="Log in").click()
    other_tab.wait_for_url("**/conversations")
    page.reload()

    assert "Typed once" in [each.get("name") for each in junior.client(email).http.get("/api/tokens").json()["items"]]


def test_a_sign_in_link_is_for_its_own_person(junior, model):
    model.script(Call("httpRequest", {"plugin": "tracker", "url": "/api/me"}))
    pat, sam = junior.client(), junior.client("sam@example.com")
    conversation = pat.create("public")
    assert pat.ask(conversation, "Who am I there?").status == "paused"
    [link] = pat.fetch(SignInPage, "/api/sign-ins").items
    for reader, address, is_shown in [
        (pat, conversation, True),
        (sam, conversation, False),
        (pat, pat.create(), False),
    ]:
        assert (URL(link.url).query["state"] in reader.http.get(f"/conversations/{address}").text) == is_shown


def test_a_sign_in_in_one_browser_is_confirmed_in_another_and_then_removed(junior, oauth, browser, accessible):
    page = log_in(browser, junior, visitors.new_email())
    page.goto("/settings")
    page.get_by_role("button", name="Connect tracker").click()
    other = browser.open(oauth.visit(page.get_by_role("link", name="Sign in to tracker").get_attribute("href"), "me"))
    accessible(other)
    other.reload()

    page.get_by_label("Enter its code").fill(confirmation_code(other.content()))
    accessible(page)
    page.get_by_role("button", name="Confirm").click()
    page.get_by_role("button", name="Remove tracker").click()
    page.get_by_role("dialog").get_by_role("button", name="Remove").click()

    expect(page.get_by_role("status")).to_contain_text("Its access was revoked at the provider.")


def first_event(client, address):
    with client.http.stream("GET", address) as response:
        lines = response.iter_lines()
        return next(line for line in lines if line.startswith("data:")) if response.is_success else "".join(lines)


def test_others_see_no_word_of_a_private_conversation(junior, model, slack):
    """Each of its texts holds the word, and its participant sees that on each page where it belongs."""
    word, dm = "zanzibar", slack.workspace.add_dm(user := slack.workspace.add_user("kim", "kim@example.com"))
    model.fast_reply = f"{word} plans"
    model.script(f"Child of {word}", when="<parent-agent-task>")
    question = {"title": word, "question": word, "fields": [{"id": "a", "label": word}]}
    calls = [Call("addReviewItem", question), Call("spawnAgent", {"task": word}), Call("echo", {"text": word})]
    model.script(Say(word, calls))
    model.otherwise = f"More of {word}"
    junior.finish(post := slack.say(dm, f"Off to {word}", user))
    kim, root = junior.client("kim@example.com"), junior.id(post)
    [turn] = kim.wait_for_turns(root, "completed")
    waiting.until(lambda: kim.conversation(root).title, "a title")

    def make(path, instructions, **fields):
        return kim.http.post(path, json={"instructions": instructions, **fields}).raise_for_status().json()

    task_word, destination = "quokka", {"provider": "slack", "teamId": TEAM, "channelId": dm.id}
    make("/api/event-tasks", task_word, resource="github:acme/shop", destination=destination)
    task = make("/api/scheduled-tasks", task_word, schedule={"cron": "0 0 29 2 *"}, destination=destination)
    ids = {
        "turnId": turn.turn_id,
        "itemId": next(filter(None, (message.review_item_id for message in kim.messages(root)))),
        "watchId": make(f"/api/conversations/{root}/watches", word, resource=f"github:acme/{word}")["watchId"],
        "taskId": task["taskId"],
    }
    listed = kim.http.get("/api/conversations").json()["items"]
    [child] = [each["conversationId"] for each in listed if each.get("parentConversationId") == root]
    paths = [path for path in page_paths() if not re.search("^/login|^/oauth|/live$", path)]
    pages = {path.format(conversationId=each, **ids) for path in paths for each in (root, child)}
    pages |= {f"/conversations?q={word[:-1]}", f"/review?conversationId={root}", "/review?view=all"}
    streams = [f"/conversations/{root}/live", f"/api/conversations/{root}/events", f"/conversations/{child}/live"]

    def telling(reader, word):
        answers = {address: reader.http.get(address) for address in pages}
        assert {answer.status_code for answer in answers.values()} <= {200, 303, 403, 404}
        texts = {address: answer.text for address, answer in answers.items()}
        texts |= {address: first_event(reader, address) for address in streams}
        return {address for address, text in texts.items() if word in re.sub("</?mark>", "", text).lower()}

    assert telling(kim, word) >= {
        *streams,
        *("/conversations", f"/conversations?q={word[:-1]}", f"/conversations/{root}", f"/conversations/{child}"),
        *(f"/conversations/{root}/turns/{turn.turn_id}", "/review", f"/review/{ids['itemId']}"),
        "/automations/watches",
    }
    assert telling(kim, task_word)
    for admin in (False, True):
        other = junior.deployment.client(junior.server, f"other-{admin}@example.com", admin=admin)
        assert telling(other, word) == set()
        assert telling(other, task_word) == set()
        assert root not in other.http.get(f"/conversations?q={word}").text
