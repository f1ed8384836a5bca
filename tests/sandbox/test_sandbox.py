"""The sandbox, its workspace and its files. Both sandboxes pass the same tests."""

import hashlib
import io
import re
import shutil
import socket
import tarfile

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from junior.agent.tool import ToolError
from junior.contract import WorkspaceEntryRecord
from junior.sandbox import archives, bubblewrap
from junior.store.db import rows
from junior.testing import waiting
from junior.testing.deployment import Deployment
from junior.testing.model import Call, Say
from junior.testing.needs import needs
from tests.support import tool_calls

SECRET = "planted-7f3a91c4e2"
BINARY = bytes(range(256))
UNCHANGED = "The workspace is as it was before this command."

on_sqlite = pytest.mark.parametrize("database_kind", ["sqlite"])
one_sandbox = pytest.mark.parametrize("sandbox", ["bashkit"], indirect=True)


def bash(command):
    return Call("bash", {"command": command})


def read(path, **more):
    return Call("readFile", {"path": path, **more})


def write(path, text):
    return Call("writeFile", {"path": path, "text": text})


def edit(path, old, new):
    return Call("editFile", {"path": path, "old": old, "new": new})


def send(path):
    return Call("sendFile", {"path": path})


class Desk:
    """One person's Conversation, in which the model makes whichever calls the test names."""

    def __init__(self, client, model):
        self.client, self.model = client, model
        self.id = client.create("private")
        self.url = f"/api/conversations/{self.id}"

    def do(self, *calls, files=()):
        self.model.script(Say(calls=calls), "Done.")
        sent = self.post(fileIds=[file["fileId"] for file in files]).json()
        assert self.client.wait_for_answer(self.id, sent["messageId"]).status == "completed"
        return tool_calls.words(self.model.requests[-1])[-len(calls) :]

    def post(self, **fields):
        return self.client.http.post(f"{self.url}/messages", json={"text": "Go.", **fields})

    def upload(self, name, content):
        return self.client.http.post(f"{self.url}/files", params={"name": name}, content=content).json()


@pytest.fixture(scope="module", params=["bubblewrap", "bashkit"])
def sandbox(request):
    needs(request.param == "bashkit" or shutil.which("bwrap"), "bubblewrap: `apt install bubblewrap`")
    return request.param


@pytest.fixture(scope="module")
def junior(sandbox, model_server, tmp_path_factory):
    settings = {"JUNIOR_SANDBOX": sandbox, "JUNIOR_SANDBOX_MEMORY_MIB": "400", "PLANTED_API_KEY": SECRET}
    with Deployment(tmp_path_factory.mktemp(sandbox), model_server.settings | settings) as deployment:
        deployment.write(".env", f"CRON_SECRET={SECRET}\n")
        deployment.write("host.txt", "of the host")
        deployment.write("app/skills/greet/skill.md", "---\nname: greet\ndescription: Greets.\n---\nRun the script.\n")
        deployment.write("app/skills/greet/scripts/hi.sh", "echo hello")
        deployment.write("app/skills/greet/.env", SECRET)
        (deployment.folder / "app/skills/greet/out").symlink_to(deployment.folder / "host.txt")
        deployment.serve()
        yield deployment
        assert "Traceback" not in deployment.logs


@pytest.fixture
def desk(junior, model):
    return Desk(junior.client(junior.processes[0]), model)


def test_a_workspace_lasts_across_turns_and_belongs_to_one_conversation(desk, model):
    made = "mkdir -p a/empty; echo 'echo ran' > a/é.sh; chmod +x a/é.sh; ln -s a/é.sh run; touch gone /tmp/t"
    desk.do(bash(made), bash("rm gone"))
    assert desk.do(bash("./a/é.sh; ls; ls a; readlink run; ls /tmp"), read("run")) == [
        "ran\na\nrun\nempty\né.sh\na/é.sh\n",
        "echo ran\n",
    ]
    assert Desk(desk.client, model).do(bash("ls | wc -l")) == ["0\n"]


def test_a_command_that_fails_gives_its_errors_and_status_and_keeps_its_changes(desk):
    failed, broken, kept = desk.do(bash("echo out; echo err >&2; echo 1 > f; exit 3"), bash("if then"), read("f"))
    assert (failed, kept) == ("out\nerr\n[Exit status 3]", "1\n")
    assert broken.count("syntax error") == 1


def test_the_calls_of_one_response_run_in_order(desk):
    results = desk.do(
        write("src/notes.txt", "one\r\ntwo\r\nthree\r\n"),
        edit("/workspace/src/notes.txt", "one\ntwo", "1\n2"),
        edit("src/../src/notes.txt", "three", "3"),
        bash("wc -c < src/notes.txt"),
        read("src/notes.txt", line=2),
    )
    assert results[-2:] == ["9\n", "2\n3\n"]


@one_sandbox
def test_the_file_tools_name_what_is_wrong(desk):
    odd = bash("ln -s loop loop; head -c 3 /dev/zero > nul")
    desk.do(write("d/twice", "a a"), write("empty", ""), write("wide", "\n" + "x" * 30_001), odd)
    cases = [
        (read("none"), "no file /workspace/none"),
        (read("d"), "is a folder"),
        (read("nul"), "not text"),
        (read("loop"), "loop"),
        (read("d/twice", line=10**30), "ends before line"),
        (read("wide"), "read on from line 2."),
        (read("wide", line=2), "line 2 is longer than this"),
        (edit("d/twice", "a", "b"), "occurs 2 times"),
        (edit("d/twice", "z", "b"), "occurs 0 times"),
        (write("d", ""), "cannot be written"),
        (write("../out", ""), "cannot be written"),
        (write("/skills/greet/SKILL.md", ""), "cannot be written"),
        (write("d/twice/more", ""), "not a folder"),
        (write("n" * 256, ""), "each name in it 255"),
        (send("empty"), "has 0 bytes"),
    ]
    results = desk.do(*(call for call, _ in cases))
    assert [(cause, said) for (_, cause), said in zip(cases, results, strict=True) if cause not in said] == []


def test_long_output_keeps_both_ends_and_a_long_file_is_read_in_pages(desk):
    output, page = desk.do(bash("seq 1 50000 | tee numbers"), read("numbers"))
    assert (output[:4], output[-6:], "[Cut: " in output, len(output) < 31_000) == ("1\n2\n", "50000\n", True, True)
    *_, last, note = page.splitlines()
    assert note == f"[Cut: read on from line {int(last) + 1}.]"


def test_skills_can_be_read_and_run_but_not_changed(desk):
    script = "/skills/greet/scripts/hi.sh"
    _, ran, text = desk.do(bash(f"chmod u+w {script}; echo exit > {script}"), bash(f"bash {script}"), read(script))
    assert (ran, text) == ("hello\n", "echo hello")
    assert desk.do(bash("ls /skills; tail -n 1 /skills/greet/SKILL.md")) == ["greet\nRun the script.\n"]


def test_no_secret_and_no_host_file_is_in_reach_even_through_a_link(desk, junior):
    host = junior.folder / "host.txt"
    results = desk.do(
        bash("{ env; cat /skills/greet/.env 2>/dev/null; } | grep -ci planted"),
        bash(f"ln -s {host} file; ln -s {junior.folder} folder; cat {host} file /skills/greet/out; echo x > file"),
        *(call(path) for call in (read, send) for path in (str(host), "file", "folder/host.txt", "/skills/greet/out")),
        write("file", "x"),
        write("folder/new.txt", "x"),
    )
    assert results[0] == "0\n[Exit status 1]"
    assert [result for result in results if "of the host" in result or result.startswith(("Sent", "Wrote"))] == []
    assert (host.read_text(), (junior.folder / "new.txt").exists()) == ("of the host", False)


def test_there_is_no_network(desk):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        results = desk.do(bash(f"curl -m 5 http://127.0.0.1:{port}/"), bash(f"echo hi > /dev/tcp/127.0.0.1/{port}"))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert all("[Exit status" in result for result in results)


@pytest.mark.parametrize(
    "command",
    ["for n in 1 2 3 4 5 6 7 8; do truncate -s 9000000 $n; done", "touch $(seq 5001)"],
    ids=["bytes", "files"],
)
def test_a_command_that_overfills_the_workspace_changes_nothing(desk, command):
    _, refused, left = desk.do(write("kept", "1"), bash(f"rm kept; {command}"), bash("ls"))
    assert refused == f"[A workspace holds at most 64 MiB and 5,000 files and folders. {UNCHANGED}]"
    assert left == "kept\n"


def test_a_command_that_takes_too_long_or_too_much_memory_is_stopped(junior, model):
    def result(command, **settings):
        model.script(bash(command), "Done.")
        junior.chat("Go.", **settings)
        return tool_calls.words(model.requests[-1])[-1]

    slow = result("sleep 50", JUNIOR_SANDBOX_SECONDS="0.2")
    assert slow == f"[The command ran for over 0.2 seconds. {UNCHANGED}]"
    greedy = "for n in $(seq 9); do truncate -s 9000000 /tmp/$n; (x=$(seq 1000000); sleep 50; echo $x) & done; wait"
    assert f"[The command took over 64 MiB of memory. {UNCHANGED}]" in result(greedy, JUNIOR_SANDBOX_MEMORY_MIB="64")


@pytest.mark.parametrize("sandbox", ["bubblewrap"], indirect=True)
def test_real_processes_are_limited_in_number_and_output_and_end_with_the_command(desk):
    crowd = "perl -e 'while ($n < 200 && defined($pid = fork)) { $pid or exec qw(sleep 4321); $n++ } print $n'"
    started, flood = desk.do(bash(crowd), bash("yes"))
    assert 100 < int(started) < bubblewrap.MAX_PROCESSES
    assert flood.endswith(f"[The command printed over 16 MiB. {UNCHANGED}]")
    waiting.until(lambda: not sleepers("4321"), "the sandbox's processes to end")


def sleepers(seconds):
    return [each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == ["sleep", seconds]]


def test_a_crash_keeps_what_finished_and_nothing_of_the_command_that_it_cut(sqlite_deployment, model):
    needs(shutil.which("bwrap"), "bubblewrap: `apt install bubblewrap`")
    sqlite_deployment.settings |= {"JUNIOR_SANDBOX": "bubblewrap", "JUNIOR_LEASE_SECONDS": "0.5"}
    model.script(bash("echo 1 > n; truncate -s 11M big"), bash("echo 2 > n; sleep 4322"), bash("cat n"), "Done.")
    server = sqlite_deployment.serve()
    desk = Desk(sqlite_deployment.client(server), model)
    desk.post()
    waiting.until(lambda: sleepers("4322"), "the second command")
    server.kill()
    waiting.until(lambda: not sleepers("4322"), "the sandbox to end with its worker")

    desk.client = sqlite_deployment.client(sqlite_deployment.serve(JUNIOR_SANDBOX="bashkit"))
    desk.client.wait_for_turns(desk.id, "completed")
    _, cut, after = model.requests[-1].results
    assert "outcome unknown" in cut
    assert re.fullmatch(r"\[This sandbox cannot show /workspace/big: .*too large.*\]\n1\n", after)
    assert desk.do(send("big")) == ["/workspace/big has 11,534,336 bytes. A file may have from 1 byte to 10 MiB."]


def test_an_upload_is_in_the_workspace_and_a_sent_file_is_a_download(desk, junior, model):
    uploads = [desk.upload("../my data.bin", BINARY), desk.upload("_my_data.bin", b"second")]
    digest, *_ = desk.do(
        bash("sha256sum _my_data.bin; cp _my_data.bin 'pagé \"1\".html'"), send('pagé "1".html'), files=uploads
    )
    assert digest.startswith(hashlib.sha256(BINARY).hexdigest())
    assert 'path="/workspace/_my_data-2.bin"' in model.requests[0].parts[1]

    asked, sent, reply = desk.client.messages(desk.id)
    assert ([file.size for file in asked.files], reply.text) == ([256, 6], "Done.")
    url = f"{desk.url}/files/{sent.files[0].file_id}"
    download = desk.client.http.get(url)
    assert (download.content, download.headers["Content-Type"]) == (BINARY, "application/octet-stream")
    assert download.headers["Content-Disposition"] == "attachment; filename*=UTF-8''pag%C3%A9%20%221%22.html"

    sam = junior.client(junior.processes[0], "sam@example.com")
    assert sam.http.get(url).status_code == 403
    assert sam.http.get(url.replace(desk.id, sam.create())).status_code == 404
    assert sam.http.post(f"{desk.url}/files?name=a", content=b"a").status_code == 403


@on_sqlite
def test_an_upload_is_sent_once_and_a_retry_is_safe(shared, model):
    model.script("Done.")
    desk, other = Desk(shared.client(), model), Desk(shared.client(), model)
    assert desk.upload("big", bytes(5 * 2**20 + 1))["detail"] == "The file is over 5 MiB."
    ids = [desk.upload("a.bin", bytes(2 * 2**20))["fileId"]]
    assert other.post(fileIds=ids).status_code == 404
    assert desk.post(fileIds=ids * 2).status_code == 404

    first = desk.post(fileIds=ids, idempotencyKey="k").json()
    assert desk.post(fileIds=ids, idempotencyKey="k").json() == first
    for others in ([], [desk.upload("b.txt", b"b")["fileId"]]):
        assert desk.post(fileIds=others, idempotencyKey="k").json()["code"] == "idempotency_conflict"
    assert "not yet sent" in desk.post(fileIds=ids).json()["detail"]
    desk.client.wait_for_turns(desk.id, "completed")


@on_sqlite
def test_unsent_uploads_are_limited_and_sending_one_makes_room(shared, model):
    desk = Desk(shared.client(), model)
    *unsent, refused = [desk.upload("a.txt", b"a") for _ in range(21)]
    assert refused["detail"].startswith("You have 20 unsent files here")
    assert all(file["fileId"] in refused["detail"] for file in unsent)
    assert desk.do(read("a.txt"), files=unsent[:1]) == ["a"]
    assert desk.upload("b.txt", b"b")["name"] == "b.txt"


def test_erasure_from_another_process_removes_the_workspace(shared, model):
    desk = Desk(shared.client(), model)
    desk.do(write("notes", "Buy milk."))

    def stored(session):
        return rows.get(session, WorkspaceEntryRecord, desk.id, "/workspace/notes")

    assert shared.deployment.database.transact(stored)
    assert shared.deployment.run("purge", desk.id).returncode == 0
    assert shared.deployment.database.transact(stored) is None


def test_chat_says_how_to_save_a_file(sqlite_deployment, model):
    model.script(Say(calls=[write("total.csv", "42"), send("total.csv")]), "Here.")
    chat = sqlite_deployment.run("chat", "-p", "Go.")
    assert chat.stdout == "Here.\n"
    command = chat.stderr.partition("To save total.csv: junior ")[2].splitlines()[0].split()

    assert sqlite_deployment.run(*command).returncode == 0
    assert (sqlite_deployment.folder / "total.csv").read_text() == "42"
    assert "File exists" in sqlite_deployment.run(*command).stderr


@pytest.mark.parametrize(("setting", "line"), [("auto", "ok Sandbox bashkit"), ("Bubblewrap", "FAIL Sandbox JUNIOR_")])
def test_check_says_what_becomes_of_a_bubblewrap_that_does_not_work(sqlite_deployment, model, setting, line):
    model.otherwise = "OK."
    sqlite_deployment.write("bin/bwrap", "#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1\n")
    (sqlite_deployment.folder / "bin/bwrap").chmod(0o755)
    check = sqlite_deployment.run("check", JUNIOR_SANDBOX=setting, PATH=str(sqlite_deployment.folder / "bin"))
    [found] = [" ".join(each.split()) for each in check.stdout.splitlines() if " Sandbox " in each]
    assert found.startswith(line)
    assert "permission" in found.lower()


NAMES = st.lists(st.sampled_from(["workspace", "a", "b", "..", ".", ""]), max_size=3).map("/".join)
TYPES = st.sampled_from([tarfile.REGTYPE, tarfile.DIRTYPE, tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.FIFOTYPE])


@given(st.lists(st.tuples(NAMES, TYPES, NAMES), max_size=12))
def test_any_archive_gives_a_sound_tree_and_one_that_is_cut_short_gives_none(members):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, kind, target in members:
            member = tarfile.TarInfo(f"workspace/{name}")
            member.type, member.linkname = kind, target
            archive.addfile(member)
        cut = packed.getvalue()
        status = tarfile.TarInfo("run/status")
        status.size = 1
        archive.addfile(status, io.BytesIO(b"0"))

    entries, _ = archives.unpack(packed.getvalue())
    for folder in {path.rpartition("/")[0] for path in entries} - {"/workspace"}:
        assert (folder.startswith("/workspace/"), entries[folder].kind) == (True, "folder")
    with pytest.raises(ToolError):
        archives.unpack(cut)
