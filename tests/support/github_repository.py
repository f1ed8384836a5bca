"""What the fake GitHub stores of one repository: a bare git repository, and issues and pull requests as plain data."""

import os
import subprocess
import time

from tests.plugins.rest_api import Refusal

OWNER, LOGIN = "acme", "pat"
# Whoever calls is LOGIN, and no setting of the machine's user affects git.
GIT_ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{role}_NAME": "Pat" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "pat@example.com" for role in ("AUTHOR", "COMMITTER")},
}
# Those of a new repository on GitHub.
LABELS = "bug,documentation,duplicate,enhancement,good first issue,help wanted,invalid,question,wontfix"


def now():
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


class Repository:
    def __init__(self, name, folder):
        self.name, self.folder, self.url = name, folder, f"https://github.com/{name}"
        self.labels, self.issues, self.pulls = LABELS.split(","), [], []
        folder.mkdir(parents=True)
        self._git("init", "--bare", "--initial-branch=main")

    def branches(self):
        lines = self._git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads").splitlines()
        return dict(line.split() for line in lines)

    def commit(self, branch, files):
        branches = self.branches()
        parent = branches.get(branch) or branches.get("main")
        self._git("read-tree", parent or "--empty")
        for path, body in files.items():
            blob = self._git("hash-object", "-w", "--stdin", stdin=body.encode() if isinstance(body, str) else body)
            self._git("update-index", "--add", "--cacheinfo", "100644", blob, path)
        return self._advance(branch, self._git("write-tree"), [parent] if parent else [], "Change")

    def numbered(self, number):
        return next((item for item in self.issues + self.pulls if item["number"] == number), None)

    def open_issue(self, title, body=None, labels=()):
        self.issues.append(self._item("issues", title, body) | {"state_reason": None})
        self.label(self.issues[-1], labels)
        return self.issues[-1]

    def open_pull(self, title, head, base, body=None, draft=False):
        head, branches = head.removeprefix(f"{OWNER}:"), self.branches()
        for role, branch in {"head": head, "base": base}.items():
            if branch not in branches:
                raise Refusal(422, f"Validation Failed: {role} is invalid")
        if any((pull["head"], pull["base"], pull["state"]) == (head, base, "open") for pull in self.pulls):
            raise Refusal(422, f"A pull request already exists for {OWNER}:{head}.")
        if not self._git("rev-list", f"{branches[base]}..{branches[head]}"):
            raise Refusal(422, f"No commits between {base} and {head}")
        pull = {"head": head, "base": base, "draft": draft, "merged": False, "merge_commit_sha": None}
        commits = {"head_sha": branches[head], "base_sha": branches[base]}
        self.pulls.append(self._item("pull", title, body) | pull | commits)
        return self.pulls[-1]

    def head_sha(self, pull):
        """An open pull request follows its branch."""
        if pull["state"] == "open":
            pull["head_sha"] = self.branches().get(pull["head"], pull["head_sha"])
        return pull["head_sha"]

    def commits(self, pull):
        return self._git("rev-list", "--reverse", f"{pull['base_sha']}..{self.head_sha(pull)}").split()

    def changed_lines(self, pull):
        """For each changed file, how many lines it gains and loses."""
        lines = self._git("diff", "--numstat", f"{pull['base_sha']}...{self.head_sha(pull)}").splitlines()
        return [[int(count.replace("-", "0")) for count in line.split()[:2]] for line in lines]

    def merged_tree(self, pull):
        """The tree that a merge would give, or None on a conflict."""
        try:
            return self._git("merge-tree", "--write-tree", f"refs/heads/{pull['base']}", self.head_sha(pull))
        except subprocess.CalledProcessError:
            return None

    def merge(self, pull, method="merge", expected_sha=None):
        """A rebase is made as a squash is: one commit."""
        if pull["draft"]:
            raise Refusal(405, "Pull Request is still a draft")
        if pull["state"] != "open" or not (tree := self.merged_tree(pull)):
            raise Refusal(405, "Pull Request is not mergeable")
        if expected_sha not in {None, pull["head_sha"]}:
            raise Refusal(409, "Head branch was modified. Review and try the merge again.")
        parents = [self.branches()[pull["base"]], *([pull["head_sha"]] if method == "merge" else [])]
        sha = self._advance(pull["base"], tree, parents, f"{pull['title']} (#{pull['number']})")
        pull.update(state="closed", closed_at=now(), merged=True, merge_commit_sha=sha)

    def delete_ref(self, ref):
        if ref not in [f"heads/{branch}" for branch in self.branches()]:
            raise Refusal(422, "Reference does not exist")
        self._git("update-ref", "-d", f"refs/{ref}")

    def label(self, item, names):
        """Set an item's labels. The repository gains any that it lacks."""
        item["labels"] = list(dict.fromkeys(names))
        self.labels += [name for name in item["labels"] if name not in self.labels]

    def comment(self, item, body):
        """Return the comment's URL."""
        if not body.strip():
            raise Refusal(422, "Body can't be blank")
        item["comments"].append(body)
        return f"{item['html_url']}#issuecomment-{len(item['comments'])}"

    def set_state(self, item, state, reason=None):
        closed = state == "closed"
        reason = reason or ("completed" if closed else "reopened")
        item.update(state=state, state_reason=reason, closed_at=now() if closed else None)

    def _item(self, kind, title, body):
        if not title.strip():
            raise Refusal(422, "Title can't be blank")
        number = len(self.issues) + len(self.pulls) + 1
        words = {"title": title, "body": body or "", "labels": [], "comments": []}
        state = {"state": "open", "created_at": now(), "closed_at": None}
        return {"number": number, "html_url": f"{self.url}/{kind}/{number}"} | words | state

    def _advance(self, branch, tree, parents, message):
        sha = self._git("commit-tree", tree, *(f"-p{parent}" for parent in parents), "-m", message)
        self._git("update-ref", f"refs/heads/{branch}", sha)
        return sha

    def _git(self, *arguments, stdin=b""):
        output = subprocess.check_output(["git", *arguments], cwd=self.folder, env=GIT_ENVIRONMENT, input=stdin)
        return output.decode().strip()
