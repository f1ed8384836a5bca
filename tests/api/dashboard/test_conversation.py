"""A Conversation's page and its forms, over plain HTTP."""

import asyncio
import json
import re
import uuid
from datetime import UTC, datetime, timedelta

import httpx2
import pytest
import sqlalchemy as sa

from junior.contract import (
    MessageRecord,
    SlackLocation,
    SlackSource,
    TurnRecord,
    Usage,
    WebSource,
)
from junior.settings import Settings
from junior.store.conversations import conversations, messages
from junior.store.db import Database, rows
from junior.store.people import people, tokens
from junior.testing import waiting
from junior.testing.model import Call, Hold, Say
from junior.worker.feed import Feed
from junior_api import app

on_sqlite = pytest.mark.parametrize("database_kind", ["sqlite"])
SAM = "sam@example.com"


def post(client, conversation, text, *files, key="k", **fields):
    parts = [(name, (None, value)) for name, value in {"text": text, "idempotencyKey": key, **fields}.items()]
    return client.http.post(f"/conversations/{conversation}", files=[*parts, *(("files", file) for file in files)])


def page(client, conversation, query=""):
    response = client.http.get(f"/conversations/{conversation}{query}")
    assert response.status_code == 200
    return response.text


def frames(response):
    return (json.loads(line.removeprefix("data: ")) for line in response.iter_lines() if line.startswith("data: "))


def test_a_form_that_is_sent_twice_starts_one_conversation(shared, model, tmp_path):
    model.script("**Three** rows.")
    pat, file = shared.client(), ("Über; 1.csv", b"a\r\n1\r\n")
    first, again = (
        post(pat, "+new", "Count\r\n<b>these</b>", file, key=str(tmp_path), visibility="public") for _ in "12"
    )
    assert (first.status_code, first.headers["Location"]) == (303, again.headers["Location"])
    conversation = re.search(r"c_\w+", first.headers["Location"])[0]
    [turn] = pat.wait_for_turns(conversation, "completed")

    asked, _ = pat.messages(conversation)
    assert (asked.text, [each.name for each in asked.files]) == ("Count\n<b>these</b>", [file[0]])
    shown = page(shared.client(SAM), conversation)
    for expected in ["&lt;b&gt;these", "<strong>Three</strong>", "pat@example.com", ">Web<", f"/turns/{turn.turn_id}"]:
        assert expected in shown
    assert pat.http.get(re.search(r'href="(/api/[^"]+)"', shown)[1]).content == file[1]
    expiry = pat.conversation(conversation).last_activity_at + timedelta(days=90)
    assert f'expires on <time datetime="{expiry:%Y-%m-%dT%H:%M:%S}Z"' in shown


@on_sqlite
def test_twenty_files_without_text_give_a_title_and_are_found_by_name(shared, model):
    model.script("Seen.")
    model.fast_reply = ""
    pat, word = shared.client(), uuid.uuid4().hex
    files = [(f"{number}-{word}.txt", b"a") for number in range(20)]
    conversation = re.search(r"c_\w+", post(pat, "+new", " ", *files, key=word).headers["Location"])[0]
    assert waiting.until(lambda: pat.conversation(conversation).title, "a title").startswith(files[0][0])
    asked = pat.messages(conversation)[0]
    assert (asked.text, [each.name for each in asked.files]) == ("", [name for name, _ in files])
    [found] = pat.http.get("/api/conversations", params={"q": f"19-{word}"}).json()["items"]
    assert (found["conversationId"], files[19][0] in found["excerpt"]) == (conversation, True)


def test_no_byte_is_stored_for_someone_who_may_not_write_there(sqlite_deployment):
    server, chunks = sqlite_deployment.serve(), sqlite_deployment.folder / ".junior/junior.db-files"
    pat, sam = sqlite_deployment.client(server), sqlite_deployment.client(server, SAM)
    conversation, file = pat.create(), ("a.bin", bytes(2**21))
    assert (post(sam, conversation, "Hi", file).status_code, chunks.exists()) == (403, False)
    pat.upload(conversation, *file)
    assert chunks.exists()


@on_sqlite
def test_a_refused_form_keeps_its_text_and_stores_nothing(shared, model):
    model.script("Seen.")
    pat, file = shared.client(), ("a.txt", b"a")
    conversation = pat.create()
    assert post(pat, conversation, "Mine", file).status_code == 303
    for client, text, files, key, status, cause in [
        (pat, "Other", [file], "k", 409, "already sent"),
        (pat, "Mine", [("a.txt", b"b")], "k", 409, "already sent"),
        (pat, "Mine", [], "k", 409, "already sent"),
        (pat, " \n", [], "+new", 422, "Write a few words"),
        (pat, "Many", [file] * 21, "+new", 413, "You chose 21 files"),
        (pat, "Large", [("big.iso", bytes(100 * 2**20 + 1)), file], "+new", 413, "big.iso is over 100 MiB."),
        (pat, "x" * (2**20 + 1), [], "+new", 413, "over 1 MiB"),
        (shared.client(SAM), "Let me in", [], "+new", 403, "only its participants"),
    ]:
        refused = post(client, conversation, text, *files, key=key)
        assert refused.status_code == status
        assert cause in re.search('id="cause">(.*?)<', refused.text)[1]
        assert f">\n{text}</textarea>" in refused.text
        assert f'name="idempotencyKey" value="{key}"' not in refused.text
    assert "over 1 MiB" in post(pat, conversation, "x" * 5 * 2**20).text
    cut_short = {"content": b"--b\r\nContent-Disposition: form-data; name=text\r\n\r\nHi"}
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    assert pat.http.post(f"/conversations/{conversation}", headers=headers, **cut_short).status_code == 422
    assert post(pat, "+new", "Hi", visibility="secret").status_code == 422
    pat.wait_for_turns(conversation, "completed")
    assert [message.text for message in pat.messages(conversation)] == ["Mine", "Seen."]


@on_sqlite
def test_a_slack_thread_shows_its_deliveries_and_its_family(shared):
    def write(session):
        location = SlackLocation(provider="slack", team_id="T1", channel_id="C1", thread_ts="17.000100")
        root = conversations.create(session, location=location, visibility="public").conversation_id
        messages.add(session, root, "user", "Hi", source=SlackSource(kind="slack", message_ts="17.000100"))
        for error in (None, "is_archived"):
            messages.mark_delivered(session, messages.add(session, root, "assistant", "Hello"), error)
        return root, conversations.create(session, parent_conversation_id=root).conversation_id

    root, child = shared.deployment.database.transact(write)
    shown, below = page(shared.client(), root), page(shared.client(), child)
    assert 'href="https://slack.com/archives/C1/p17000100"' in shown
    assert (shown.count("Delivered to Slack"), shown.count("Not delivered to Slack: is_archived")) == (1, 1)
    assert ("stay off Slack" in shown, "stay off Slack" in below) == (True, False)
    assert f'href="/conversations/{child}"' in shown
    assert f'href="/conversations/{root}"' in below
    assert ">Public<" in below


def test_the_stream_starts_with_the_text_so_far_and_never_shows_it_twice(shared, model):
    model.script(Say("Let me ask.", [Call("addReviewItem", {"title": "Old apps can go"})]))
    model.script(held := Hold(Say(["It is ", "**raised**"]), midway=True))
    pat = shared.client()
    conversation = pat.create()
    pat.send(conversation, "Raise it")
    held.wait()
    with pat.http.stream("GET", f"/conversations/{conversation}/live") as response:
        regions = {}
        for frame in frames(response):
            regions |= frame
            assert [(regions["transcript"] + regions["reply"]).count(text) < 2 for text in ("Let me", "It is")] == [
                1,
                1,
            ]
            if "<strong>raised" in regions["reply"]:
                assert "<code>addReviewItem</code>" in regions["reply"]
                assert "steers it" in regions["status"]
                assert "It is <strong>raised" in page(pat, conversation)
                held.release()
            if "Timeline" in regions["transcript"]:
                break
    assert held.released.done()
    assert (regions["reply"].strip(), regions["status"].strip()) == ("", "")
    assert re.search(r'href="/review/\w+">.*Old apps can go.*>Open<', regions["transcript"], re.DOTALL)


@on_sqlite
def test_an_open_page_is_redacted_when_its_conversation_turns_private(shared, model):
    model.script("Noted.")
    pat, sam = shared.client(), shared.client(SAM)
    pat.ask(conversation := pat.create("public"), "Remember the walrus")
    with sam.http.stream("GET", f"/conversations/{conversation}/live") as response:
        seen = frames(response)
        assert "walrus" in next(seen)["transcript"]
        shared.deployment.database.transact(
            lambda session: conversations.change(session, conversation, visibility=None)
        )
        assert "walrus" not in str(next(frame for frame in seen if "is redacted" in frame["transcript"]))


@on_sqlite
def test_erasing_asks_first_and_redacted_differs_from_expired(shared, model):
    model.script("Noted.")
    pat, sam, admin = shared.client(), shared.client(SAM), shared.client("ada@example.com", admin=True)
    conversation = pat.create()
    pat.ask(conversation, "Remember the walrus")
    address = f"/conversations/{conversation}/erase"
    redacted = page(sam, conversation)
    assert ("is redacted" in redacted, "<textarea" in redacted, address in redacted) == (True, False, False)
    assert [sam.http.request(method, address).status_code for method in ("GET", "POST")] == [403, 403]
    assert "cannot be undone" in admin.http.get(address).text
    assert "walrus" in page(pat, conversation)

    assert admin.http.post(address).status_code == 303
    for reader in (pat, sam):
        shown = page(reader, conversation)
        assert ("has expired" in shown, "walrus" in shown, "<textarea" in shown) == (True, False, reader is pat)
    assert pat.http.get("/conversations/none-such").status_code == 404


def fill(session, count):
    """Each input has an Actor and a Turn, and a reply."""
    conversation = conversations.create(session, f"of-{count}", visibility="public").conversation_id
    actors = [people.with_email(session, f"p{number}@example.com").person_id for number in range(count // 50)]
    common = {"conversation_id": conversation, "created_at": datetime.now(UTC)}
    ended = {"status": "completed", "checkpoint": 0, "attempts": 1, "seconds": 0.0, "tool_calls": 0, "waiting_on": []}
    usage, turns, said = Usage(input_tokens=1, output_tokens=1), [], []
    for seq in range(1, count, 2):
        turn = {"turn_id": f"t{count}-{seq}", **common}
        asked = {"source": WebSource(kind="web"), "actor_id": actors[seq % len(actors)]}
        turns.append(TurnRecord(seq=seq, usage=usage, **turn, **asked, **ended))
        for at, fields in ((seq, {"role": "user", **asked}), (seq + 1, {"role": "assistant"})):
            said.append(MessageRecord(message_id=f"m{count}-{at}", seq=at, text=f"Number {at}", **turn, **fields))
    for records in (turns, said):
        session.connection.execute(rows.table(type(records[0])).insert(), list(map(vars, records)))


def test_5000_messages_open_with_as_many_queries_as_50(database_url):
    with Database.open(database_url) as database:
        token = database.transact(lambda session: tokens.create(session, "pat@example.com", admin=False))
        database.transact(lambda session: [fill(session, count) for count in (50, 5000)])
        queries = []
        sa.event.listen(database.engine, "before_cursor_execute", lambda *call: queries.append(call[2]))
        transport = httpx2.ASGITransport(app.create(database, Settings(), Feed(database), asyncio.Event()))

        def visit(address):
            async def get():
                async with httpx2.AsyncClient(transport=transport, base_url="http://junior") as http:
                    return await http.get(f"/conversations/{address}", headers={"Authorization": f"Bearer {token}"})

            queries.clear()
            shown = asyncio.run(get()).text
            older = re.search(r'href="(\?cursor=\d+)"', shown)
            return len(queries), list(map(int, re.findall(r"Number (\d+)", shown))), older and older[1]

        few, numbers, older = visit("of-50")
        assert (numbers, older) == (list(range(1, 51)), None)
        many, numbers, older = visit("of-5000")
        assert numbers == list(range(4951, 5001))
        assert 0 < many == few < 30
        assert visit(f"of-5000{older}")[:2] == (few, list(range(4901, 4951)))
