"""What Slack sends when someone presses a button or submits a form. Only what is on their screen can be used."""

import html
from collections.abc import Mapping

from junior.testing.slack.workspace import APP, TEAM, Json, Post, User


def buttons(post: Post) -> dict[str, Json]:
    """A post's buttons, by their labels."""
    return {
        _shown_text(element["text"]): element | {"block_id": block.get("block_id", "auto")}
        for block in post.fields.get("blocks", [])
        if block["type"] == "actions"
        for element in block["elements"]
        if element["type"] == "button"
    }


def click(post: Post, label: str, user: User, trigger_id: str) -> Json:
    assert label in buttons(post), f"There is no button {label!r}, only {list(buttons(post))}"
    container = {"type": "message", "message_ts": post.ts, "channel_id": post.channel.id, "is_ephemeral": False}
    return _payload(user, "block_actions", trigger_id) | {
        "container": container | ({"thread_ts": post.thread_ts} if post.thread_ts else {}),
        "channel": {"id": post.channel.id, "name": post.channel.name},
        "message": post.as_json(),
        "actions": [buttons(post)[label] | {"action_ts": post.ts}],
    }


def submission(view: Json, values: Mapping[str, str], user: User, trigger_id: str) -> Json:
    inputs = {block["block_id"]: block["element"] for block in view["blocks"] if block["type"] == "input"}
    assert set(values) == set(inputs), f"The form needs just {list(inputs)}"
    state = {name: {element["action_id"]: _filled(element, values[name])} for name, element in inputs.items()}
    return _payload(user, "view_submission", trigger_id) | {"view": view | {"state": {"values": state}}}


def _filled(element: Json, value: str) -> Json:
    if element["type"] == "plain_text_input":
        return {"type": element["type"], "value": value}
    options = {_shown_text(option["text"]): option for option in element["options"]}
    assert value in options, f"There is no option {value!r}, only {list(options)}"
    return {"type": element["type"], "selected_option": options[value]}


def _payload(user: User, kind: str, trigger_id: str) -> Json:
    return {
        "type": kind,
        "token": "unused",
        "api_app_id": APP,
        "team": {"id": TEAM},
        "user": {"id": user.id, "username": user.name.lower(), "team_id": user.team},
        "trigger_id": trigger_id,
    }


def _shown_text(text: Json) -> str:
    return html.unescape(str(text["text"]))
