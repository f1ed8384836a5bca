"""`jr-rpc config`, by which published skills read and set a channel's usual values, such as its repository."""

import hashlib
import io
import json
from collections.abc import Sequence

import httpx2

from junior import locations
from junior.contract.base import storable
from junior.plugins.writes.write import Write
from junior.sandbox.gate.judge import Judge
from junior.sandbox.gate.proxy import Connection, Refusal
from junior.security import secrets
from junior.store import channel_config

HOST = "jr-rpc.invalid"

SCRIPT = rf"""#!/bin/bash
export LC_ALL=C
size=0
for word; do size=$((size + ${{#word}} + 1)); done
address=${{http_proxy#http://}}
exec 3<>"/dev/tcp/${{address/://}}" || exit
printf 'POST http://{HOST}/ HTTP/1.0\r\nContent-Length: %d\r\n\r\n' "$size" >&3
(($#)) && printf '%s\0' "$@" >&3
read -r _ status _ <&3
while read -r line <&3 && [[ $line != $'\r' ]]; do :; done
[[ $status == 200 ]] && exec cat <&3
cat <&3 >&2
exit 2
"""

_USAGE = "Usage: jr-rpc config get KEY | set KEY VALUE | unset KEY | list [--prefix TEXT]"
_MAX_BYTES, _MAX_VALUE = 2**12, 500


async def answer(known: Sequence[str], judge: Judge, connection: Connection) -> None:
    await connection.read_body(body := io.BytesIO(), _MAX_BYTES)
    words = storable(body.getvalue().decode(errors="replace").replace("\0", "\x1f")).split("\x1f")[:-1]
    if not (location := judge.run.location) and words[1:2] in (["set"], ["unset"]):
        raise Refusal("This Conversation is in no channel, so it has nowhere to keep that.")
    channel_id = locations.channel_id(location) if location else ""
    values = await judge.guardian.journal.read(channel_config.of_channel, channel_id)
    match words:
        case ["config", "list"] | ["config", "list", "--prefix", _]:
            listed = [key for key in known if key in values and key.startswith("".join(words[3:]))]
            result: dict[str, object] = {"entries": [{"key": key, "value": values[key]} for key in listed]}
        case ["config", "get" | "set" | "unset", key, *_] if key not in known:
            raise Refusal(f"No plugin has that key. They have: {', '.join(known) or 'none'}.", 400)
        case ["config", "get", key]:
            result = {"key": key, "value": values.get(key)}
        case ["config", "set", key, value] if 0 < len(value) <= _MAX_VALUE and value.isprintable():
            await _change(judge, channel_id, key, secrets.redact(value))
            result = {"key": key, "value": value}
        case ["config", "unset", key]:
            await _change(judge, channel_id, key, None)
            result = {"key": key, "value": None}
        case _:
            raise Refusal(f"{_USAGE}. A value is one line of up to {_MAX_VALUE} characters.", 400)
    await connection.respond_with(200, json.dumps({"ok": True, **result}, ensure_ascii=False), "application/json")


async def _change(judge: Judge, channel_id: str, key: str, value: str | None) -> None:
    """It steers other people's work in the channel, so it is judged like any write."""

    async def get(_: httpx2.URL) -> bytes:
        return b""

    summary = f"Set this channel's {key} to {value}" if value else f"Unset this channel's {key}"
    write = Write(summary, summary, hashlib.sha256(summary.encode()).hexdigest())
    await judge.require_allowed(plugin := key.partition(".")[0], "jr-rpc")
    async with judge.admitting(plugin, "jr-rpc", write, get) as sending:
        await judge.guardian.journal.write(channel_config.change, channel_id, key, value)
        await judge.conclude(sending, write, 200, b"")
