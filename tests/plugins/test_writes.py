"""What counts as a write, and which writes need a person, however a request is spelled."""

import asyncio
import io
import json

import httpx2
from hypothesis import given
from hypothesis import strategies as st

from junior.plugins.writes import branches, effects
from junior.sandbox.gate import upstream

REPO, OLD, NEW = "/repos/acme/shop", "a" * 40, "b" * 40
MINE = "github.com/acme/shop refs/heads/mine"
JSON, PUSH = {"Content-Type": "application/json"}, {"Content-Type": "application/x-git-receive-pack-request"}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def push(*lines):
    return "".join(f"{len(line) + 4:04x}{line}" if line else "0000" for line in (*lines, ""))


def judged(method, path, body="", headers=JSON):
    async def get(_):
        return b'{"default_branch": "main"}'

    async def judge():
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        request = httpx2.Request(method, f"https://api.github.com{path}", headers=headers, content=content)
        if not (write := await effects.classify(request, io.BytesIO(content))):
            return "read"
        return "person" if await branches.reason_for_person(write, get, {MINE, f"{MINE} {OLD}"}) else "guardian"

    return asyncio.run(judge())


CASES = {
    "read": [
        ("GET", f"{REPO}/pulls/1/merge"),
        ("POST", "/acme/shop.git/git-upload-pack", "0000", {"Content-Type": "application/x-git-upload-pack-request"}),
        ("POST", "/acme/shop.git/git-receive-pack", "0000", PUSH),
        ("POST", "/graphql", {"query": '{ search(query: "mutation { x }") { ...A } } fragment A on B { c }'}),
        ("GET", "/graphql?query={a}"),
    ],
    "guardian": [
        ("POST", f"{REPO}/pulls", {"head": "mine", "base": "main"}),
        ("GET", f"{REPO}/issues?_method=POST"),
        ("GET", f"{REPO}/issues", "a body"),
        ("GET", "/graphql?query=mutation{addStar{id}}"),
        ("POST", "/graphql", {"query": "query A { a } mutation B { addStar { id } }", "operationName": "A"}),
        ("POST", f"{REPO}/issues/graphql", {"query": "{a}"}),
        ("PUT", f"{REPO}/contents/a.py", {"branch": "theirs"}),
        ("POST", f"/api/v1{REPO}/contents/a.py", {"new_branch": "new"}),
        ("POST", "/a/git-upload-pack", {"do": 1}, {"Content-Type": "application/x-git-upload-pack-request"}),
        ("POST", f"{REPO}/git/refs", {"ref": "refs/heads/new"}),
        ("PATCH", f"{REPO}/git/refs/heads/theirs", {"sha": NEW}),
        ("PATCH", "/repos/Acme/Shop/git/refs/heads/mine", {"sha": NEW, "force": True}),
        ("DELETE", f"{REPO}/git/refs/heads%2Fmine"),
        ("POST", "/acme/shop.git/git-receive-pack", push(f"{OLD} {NEW} refs/heads/mine\0 report-status"), PUSH),
    ],
    "person": [
        ("PUT", f"{REPO}/pulls/1/merge"),
        ("PUT", "/repositories/7//PULLS/1/%6derge/"),
        ("PUT", "/api/v4/projects/7/merge_requests/1/merge"),
        ("POST", f"{REPO}/merges", {"base": "mine", "head": "theirs"}),
        ("PUT", f"{REPO}/issues/%2e%2e/contents/a.py"),
        ("POST", "/graphql", {"query": "mutation { harmless: mergePullRequest(input: {}) { id } }"}),
        ("POST", "/graphql", {"query": "mutation { ...A } fragment A on Mutation { ... { deleteRef { id } } }"}),
        ("POST", "/graphql", '{"query": "mutation { mergeBranch { id } }", "query": "{a}"}'),
        ("POST", "/graphql", '{"query": "{a}", "variables": "&query=mutation{x}&"}', FORM),
        ("POST", "/graphql", [{"query": "mutation { mergeBranch { id } }"}]),
        ("POST", "/graphql", {"query": "{a" * 5000}),
        ("PUT", f"{REPO}/contents/a.py", {"content": ""}),
        ("PUT", f"{REPO}/contents/a.py", {"new_branch": "new"}),
        ("POST", "/acme/shop.git/git-receive-pack", push(f"{NEW} {OLD} refs/heads/mine"), PUSH),
        ("PUT", f"{REPO}/contents/a.py", {"branch": "refs/heads/Main"}),
        ("PUT", f"{REPO}/contents/a.py", {"branch": "mine", "Branch": "main"}),
        ("PUT", f"{REPO}/contents/a.py?branch=main", {"branch": "mine"}),
        ("POST", f"{REPO}/contents/git-upload-pack", {"content": ""}),
        ("PATCH", f"{REPO}/git/refs/heads/main", {"sha": NEW}),
        ("PATCH", f"{REPO}/git/refs/heads/theirs", {"sha": NEW, "force": True}),
        ("PATCH", f"{REPO}/git/refs/heads/theirs", {"sha": NEW}, JSON | {"X-HTTP-Method-Override": "DELETE"}),
        ("DELETE", "/repos/acme/other/git/refs/heads/mine"),
        ("POST", f"{REPO}/branches/theirs/rename", {"new_name": "x"}),
        ("PATCH", REPO, {"default_branch": "mine"}),
        ("DELETE", REPO),
        ("POST", "/acme/shop.git/git-receive-pack", push(f"{OLD} {NEW} refs/heads/theirs") + "PACK", PUSH),
        (
            "POST",
            "/acme/shop.git/git-receive-pack",
            push(f"{OLD} {NEW} refs/heads/mine\0 push-options", "", "merge"),
            PUSH,
        ),
        ("POST", "/acme/shop.git/git-receive-pack", push("push-cert\0", f"{OLD} {NEW} refs/heads/mine"), PUSH),
        ("POST", "/acme/shop.git/git-receive-pack?x", push(f"{OLD} {NEW} refs/heads/mine"), PUSH),
        ("POST", "/acme/shop.git/git-receive-pack", "0000", PUSH | {"Content-Encoding": "gzip"}),
    ],
}


def test_each_request_is_judged_by_what_it_does():
    assert [(case, got) for right, cases in CASES.items() for case in cases if (got := judged(*case)) != right] == []


@given(st.lists(st.sampled_from([b"sec", b"ret", b"-", b"s", b"secret-secret", b"e"]), max_size=12))
def test_a_secret_is_masked_wherever_the_stream_is_cut(chunks):
    async def stream():
        for chunk in chunks:
            yield chunk

    async def read():
        _, body = upstream.masked(httpx2.Response(200, content=stream()), ["secret-secret"])
        return b"".join([chunk async for chunk in body])

    assert asyncio.run(read()) == b"".join(chunks).replace(b"secret-secret", b"*" * 13)
