"""A workspace across machines, crashes, damage, eviction, purges and exports. Each worker has a disk of its own."""

import base64
import contextlib
import hashlib
import io
import json
import os
import shutil
import subprocess
import tarfile
from datetime import UTC, datetime

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from junior.contract import SnapshotLayer, WorkspaceEntryRecord
from junior.sandbox.workspaces import layers
from junior.sandbox.workspaces.disk import Tree
from junior.settings import Settings
from junior.store.conversations import messages
from junior.store.db import rows
from junior.store.workspaces import entries, snapshots
from junior.testing import waiting
from junior.testing.deployment import Deployment
from junior.testing.model import Hold
from junior.testing.needs import needs
from tests.sandbox.desks import Desk, bash, needs_bubblewrap, read, send, sleep, write
from tests.support import tool_calls
from tests.support.s3 import S3

LISTING = (
    "find . ~ -mindepth 1 -printf '%p %y %m %l\\n' | sort; find . -type f -print0 | sort -z | xargs -0r cat | md5sum"
)


class Machines:
    """A server, and one worker at a time."""

    def __init__(self, deployment, **settings):
        needs_bubblewrap()
        deployment.settings |= {"JUNIOR_SANDBOX": "bubblewrap", "JUNIOR_LEASE_SECONDS": "2", **settings}
        self.deployment, self.worker = deployment, None
        self.client = deployment.client(deployment.serve("--no-worker"))
        self.snapshots = deployment.folder / ".junior/junior-snapshots"

    def use(self, name, **settings):
        if self.worker:
            self.worker.kill()
        self.worker = self.deployment.worker(JUNIOR_WORKSPACE_FOLDER=str(self.deployment.folder / name), **settings)

    def folders(self, name):
        return sorted((self.deployment.folder / name).glob("ws_*"))

    def parts(self, desk):
        return [self.snapshots / layer.key / "0" for layer in desk.workspace(self.deployment).layers]


@pytest.fixture
def machines(sqlite_deployment):
    yield Machines(sqlite_deployment)
    assert "Traceback" not in sqlite_deployment.logs


@pytest.mark.parametrize("database_kind", ["postgres"])
def test_a_workspace_moves_between_machines_through_object_storage_and_is_erased_on_all(deployment, model):
    odd = "mkdir -p a/b empty ~/.cache; echo 1 > a/b/f; echo 2 > g; ln -s /etc/passwd l; ln a/b/f hard"
    with S3() as s3:
        machines = Machines(deployment, **s3.settings, JUNIOR_SNAPSHOT_URL=s3.url)
        desk = Desk(machines.client, model)
        machines.use("one")
        desk.run(f"{odd}; chmod 400 g; head -c 20M /dev/urandom > $'big\\xff\\n'; echo kept > ~/.gitconfig")
        before = desk.run(f"rmdir ~/.cache; {LISTING}")
        machines.use("two")
        assert desk.run(LISTING) == before

        after = desk.run(f"rm -r a empty l; echo 3 > a; mkdir l; mv hard l/; {LISTING}")
        assert [layer.size < 2**20 for layer in desk.workspace(deployment).layers] == [False, True]
        kept = (machines.folders("one")[0] / "files/workspace/g").stat().st_ino
        machines.use("one")
        assert desk.run(LISTING) == after
        assert (machines.folders("one")[0] / "files/workspace/g").stat().st_ino == kept, "only the new layer is fetched"

        assert s3.keys()
        assert desk.client.http.delete(desk.url).status_code == 204
        assert s3.keys() == []
        waiting.until(lambda: not machines.folders("one"), "this worker's folder to go")
        machines.use("two")
        waiting.until(lambda: not machines.folders("two"), "the folder of a worker that was away to go")
        assert desk.run("ls -A | wc -l") == "0\n"


@pytest.mark.parametrize(("disk", "expected"), [("one", "2\n"), ("two", "1\n[Any changes to the workspace since 20")])
def test_after_a_crash_the_same_disk_has_everything_and_another_says_what_was_lost(machines, model, disk, expected):
    desk, (command, sleepers) = Desk(machines.client, model), sleep()
    machines.use("one")
    desk.run("echo 1 > n")
    model.script(bash(f"echo 2 > n; {command}"), bash("cat n"), "Done.")
    desk.post()
    waiting.until(sleepers, "the command")
    machines.use(disk)
    waiting.until(lambda: not sleepers(), "the sandbox to end with its worker")
    desk.client.wait_for_turns(desk.id, "completed", "completed")
    *_, cut, after = tool_calls.words(model.requests[-1])
    assert "outcome unknown" in cut
    assert after.startswith(expected)
    assert desk.run("cat n") == expected[:2], "it is said once"


@pytest.mark.parametrize("harm", ["damaged in", "missing from"])
def test_a_damaged_layer_is_named_and_those_before_it_are_restored(machines, model, harm):
    damaged = Desk(machines.client, model)
    machines.use("one")
    damaged.run("echo 1 > n")
    damaged.run("echo 2 > n; touch later")
    damaged.run("touch last")
    part = machines.parts(damaged)[1]
    part.write_bytes(b"rot") if harm == "damaged in" else part.unlink()
    machines.use("two")
    assert damaged.run("ls; cat n").startswith("n\n1\n[Files of the workspace were lost, since ws_")
    assert f"is {harm} the storage of snapshots. It is as it was at 20" in model.requests[-1].results[-1]
    assert damaged.run("echo 3 >> n; cat n") == "1\n3\n"


def test_a_worker_with_the_wrong_storage_says_so_and_destroys_nothing(machines, model):
    desk, elsewhere = Desk(machines.client, model), machines.deployment.folder / "elsewhere"
    machines.use("one")
    desk.run("touch first")
    machines.use("two", JUNIOR_SNAPSHOT_URL=str(elsewhere))
    assert desk.run("touch second; ls").startswith("second\n[Earlier files of the workspace are missing")
    shutil.copytree(elsewhere, machines.snapshots, dirs_exist_ok=True)
    machines.use("two")
    assert desk.run("ls") == "first\nsecond\n"


def test_a_worker_that_is_shut_down_hands_its_changes_on(machines, model):
    desk, (command, sleepers) = Desk(machines.client, model), sleep()
    machines.use("one")
    model.script(bash(f"seq 3000 | xargs touch; {command}"), bash("ls | wc -l"), "Done.")
    desk.post()
    waiting.until(sleepers, "the command")
    assert machines.worker.terminate().returncode == 0
    machines.use("two")
    desk.client.wait_for_turns(desk.id, "completed")
    assert model.requests[-1].results[-1] == "3000\n"


def test_a_file_is_not_sent_before_the_model_has_heard_that_it_may_be_stale(machines, model):
    desk = Desk(machines.client, model)
    machines.use("one")
    desk.do(write("report", "old"))
    model.script(write("report", "new"), midway := Hold(), send("report"), send("report"), "Done.")
    desk.post()
    midway.wait()
    machines.use("two")
    desk.client.wait_for_turns(desk.id, "completed", "completed")
    refused, sent = tool_calls.words(model.requests[-1])[-2:]
    assert (refused.startswith("This call was not run."), "were lost" in refused, sent) == (True, True, "Sent report.")


def test_what_cannot_be_stored_is_said_and_the_last_snapshot_stays(machines, model):
    desk = Desk(machines.client, model)
    machines.use("one", JUNIOR_WORKSPACE_MIB="2")
    desk.run("echo 1 > n")
    desk.run("echo 2 > n; truncate -s 2500000 big")
    assert (
        "could not store this Turn's changes to my files. The workspace is past"
        in desk.client.messages(desk.id)[-1].text
    )

    moved = machines.snapshots.rename(machines.snapshots.with_name("away"))
    machines.snapshots.touch()
    desk.run("rm big")
    assert "The storage of snapshots (JUNIOR_SNAPSHOT_URL) failed" in desk.client.messages(desk.id)[-1].text
    machines.use("two")
    assert "The storage of snapshots (JUNIOR_SNAPSHOT_URL) failed" in desk.run("cat n")

    machines.snapshots.unlink()
    moved.rename(machines.snapshots)
    assert desk.run("cat n").startswith("1\n[Any changes")


def test_a_command_is_stopped_before_it_fills_the_disk(machines, model):
    needs(os.geteuid() == 0, "root, to mount a small disk")
    (small := machines.deployment.folder / "small").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", small], check=True)
    try:
        machines.use("small")
        desk, other = Desk(machines.client, model), Desk(machines.client, model)
        desk.run("echo 1 > n")
        full, _ = desk.do(bash("while ((++n)); do head -c 1M /dev/zero > big$n; done"), bash("rm big*"))
        assert "[The worker's disk is nearly full." in full
        assert (desk.run("ls"), other.run("echo 2 | tee n")) == ("n\n", "2\n")
    finally:
        machines.worker.kill()
        subprocess.run(["umount", "--lazy", small], check=True)


def test_an_idle_folder_is_evicted_and_restored_and_outdated_layers_are_deleted(machines, model):
    desk = Desk(machines.client, model)
    machines.use("one", JUNIOR_WORKSPACE_IDLE_SECONDS="0.1")
    desk.run("echo 1 > n; truncate -s 70M big; mkdir ~/.cache; touch ~/.cache/wheel")
    waiting.until(lambda: not machines.folders("one"), "the eviction")
    assert desk.run("rm big; cat n; ls -A ~") == "1\n"
    assert sorted(machines.snapshots.glob("*/*/*")) == machines.parts(desk)
    assert [layer.size < 2**20 for layer in desk.workspace(machines.deployment).layers] == [True]


def test_a_workspace_of_format_1_opens_whole_and_moves_to_layers_as_it_changes(machines, model):
    desk = Desk(machines.client, model)
    stored = [("bin", "folder", 0o755, b""), ("bin/run", "file", 0o755, b"echo ran"), ("go", "link", 0o777, b"bin/run")]
    stored += [("empty", "folder", 0o700, b""), ("old", "file", 0o644, b"old"), ("gone", "file", 0o644, b"")]
    for path, kind, mode, content in stored:
        entry = WorkspaceEntryRecord(
            conversation_id=desk.id,
            path=f"/workspace/{path}",
            kind=kind,
            mode=mode,
            size=len(content),
            modified_at=datetime(2026, 3, 2, tzinfo=UTC),
            content=base64.b64encode(content).decode(),
        )
        machines.deployment.database.transact(rows.insert, entry)
    machines.use("one")
    assert desk.run("./go; stat -c '%n %a' empty; date -ur old +%F") == "ran\nempty 700\n2026-03-02\n"
    changed = desk.run(f"echo new > old; rm gone; touch bin/more; {LISTING}")
    assert {*machines.deployment.database.transact(entries.versions, desk.id)} == {
        "/workspace/bin/run",
        "/workspace/go",
    }
    machines.use("two")
    assert desk.run(LISTING) == changed


def test_a_deleted_attachment_leaves_the_folder_and_was_never_in_a_snapshot(machines, model):
    desk = Desk(machines.client, model)
    machines.use("one")
    desk.do(write("notes.txt", "mine"))
    desk.do(bash("cat notes-2.txt; touch made"), files=[desk.upload("notes.txt", b"Hunter2 is it")])

    def delete(session):
        [sent] = [
            each
            for turn in desk.client.turns(desk.id)
            for each in messages.of_turn(session, turn.turn_id)
            if each.files
        ]
        messages.remove(session, sent)

    machines.deployment.database.transact(delete)
    waiting.until(lambda: not list((machines.deployment.folder / "one").rglob("notes-2.txt")), "the copy to go")
    unpacked = b"".join(zstandard.decompress(part.read_bytes()) for part in machines.parts(desk))
    assert (b"mine" in unpacked, b"Hunter2" in unpacked) == (True, False)
    assert desk.run("ls") == "made\nnotes.txt\n"


def test_an_export_carries_workspaces_and_a_purged_one_does_not_come_back(sqlite_deployment, model, tmp_path):
    model.script(write("notes", "Buy milk."), "Done.")
    conversation_id = sqlite_deployment.chat("Go.").conversation_id
    export = sqlite_deployment.run("export", "-").stdout
    with Deployment(tmp_path / "other", model.settings) as other:
        cut = "".join(line for line in export.splitlines(keepends=True) if "snapshotPart" not in line)
        [part] = [json.loads(line)["snapshotPart"] for line in export.splitlines() if "snapshotPart" in line]
        damaged = other.run("import", "-", stdin=export.replace(part["content"], "AAAA"))
        assert (damaged.returncode, "workspace of" in damaged.stderr, cut != export) == (1, True, True)
        assert "is missing from the storage" in other.run("export", "-").stderr

        assert other.run("import", "-", stdin=export).returncode == 0
        model.script(read("notes"), "Done.")
        other.chat("Go.", conversation_id)
        assert model.requests[-1].results[-1] == "Buy milk."

        assert other.run("purge", conversation_id).returncode == 0
        assert other.run("import", "-", stdin=export).returncode == 0
        assert list(other.folder.glob(".junior/junior-*/ws_*")) == []


NAMES = st.lists(st.sampled_from(["a", "b", "..", ".", ""]), min_size=1, max_size=3).map("/".join)
TYPES = st.sampled_from([tarfile.REGTYPE, tarfile.DIRTYPE, tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.CHRTYPE])


@given(members=st.lists(st.tuples(NAMES, TYPES), max_size=8))
def test_no_layer_can_touch_anything_outside_its_folder(tmp_path_factory, members):
    base = tmp_path_factory.getbasetemp() / "layers"
    shutil.rmtree(base, ignore_errors=True)
    for name in ("outside/b", "files"):
        (base / name).mkdir(parents=True)
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, kind in members:
            member = tarfile.TarInfo(f"workspace/{name}")
            member.type, member.linkname = kind, str(base / "outside")
            archive.addfile(member)
    store, key = snapshots.Snapshots(Settings(junior_snapshot_url=str(base / "store"))), f"ws_{'a' * 14}/y_{'a' * 14}"
    store.put(key, 0, part := zstandard.compress(packed.getvalue()))
    layer = SnapshotLayer(
        key=key, storage=store.name, digests=[hashlib.sha256(part).hexdigest()], size=0, created_at=datetime.now(UTC)
    )

    with contextlib.suppress(snapshots.DamagedLayer):
        layers.apply(store, layer, Tree(base / "files"))

    assert sorted(each.name for each in base.iterdir()) == ["files", "outside", "store"]
    assert [(each.name, each.is_dir()) for each in (base / "outside").rglob("*")] == [("b", True)]
