"""Reads a GraphQL request, since only its document says whether it is a query or a mutation."""

import json
import re
from urllib.parse import unquote_to_bytes

import httpx2

MERGING = {"mergePullRequest", "mergeBranch", "enablePullRequestAutoMerge", "enqueuePullRequest", "mergeRequestAccept"}
MOVING_REFS = {
    *("createCommitOnBranch", "createRef", "deleteRef", "updatePullRequestBranch", "updateRef", "updateRefs"),
    *("commitCreate", "branchDelete", "destroyBranch"),  # GitLab's
}
"""These name a branch by an id or in variables, so they are not told apart by branch."""

_KEYS = {"query", "variables", "operationName"}
_MAX_TOKENS = 20_000


def is_endpoint(path: str) -> bool:
    return re.fullmatch(r"(?!.*/repos/)(/[\w.-]+){0,3}/graphql(\.json)?", path) is not None


def mutations(request: httpx2.Request, body: bytes) -> list[str] | None:
    """The fields that a request's mutations select, with those of its fragments. None for a query.

    Raises `ValueError` if a server could read the request in another way.
    """
    from graphql import GraphQLError, language  # it is slow to import

    try:
        documents = [language.parse(each, no_location=True, max_tokens=_MAX_TOKENS) for each in _texts(request, body)]
    except (GraphQLError, RecursionError):
        raise ValueError("it is no GraphQL document") from None
    others = [
        definition
        for document in documents
        for definition in document.definitions
        if isinstance(definition, language.ExecutableDefinitionNode)
        and getattr(definition, "operation", None) != language.OperationType.QUERY
    ]
    if not any(isinstance(each, language.OperationDefinitionNode) for each in others):
        return None
    names = []
    selections = [selection for each in others for selection in each.selection_set.selections]
    for selection in selections:
        if isinstance(selection, language.FieldNode):
            names.append(selection.name.value)
        elif isinstance(selection, language.InlineFragmentNode):
            selections += selection.selection_set.selections
    return names


def _texts(request: httpx2.Request, body: bytes) -> list[str]:
    if request.method == "GET" and not body:
        return request.url.params.get_list("query")
    media_type = request.headers.get("content-type", "").lower()
    may_be_form = "json" not in media_type and (b"query=" in unquote_to_bytes(body) or "multipart" in media_type)
    if request.method != "POST" or request.url.query or may_be_form:
        raise ValueError("it is not JSON alone")
    pairs = json.loads(body, object_pairs_hook=tuple)
    if not isinstance(pairs, tuple) or not {key for key, _ in pairs} <= _KEYS:
        raise ValueError("it is a batch, or names a stored document")
    texts = [value for key, value in pairs if key == "query"]
    if not texts or not all(isinstance(text, str) for text in texts):
        raise ValueError("it has no document")
    return texts
