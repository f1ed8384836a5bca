"""Stores a channel's usual values for plugins' `config-keys`."""

from junior.contract import ChannelConfigRecord
from junior.store.db import Session, rows
from junior.store.tables import ChannelConfigRow


def of_channel(session: Session, channel_id: str) -> dict[str, str]:
    here = ChannelConfigRow.channel_id == channel_id
    return {each.name: each.value for each in rows.where(session, ChannelConfigRecord, here)}


def change(session: Session, channel_id: str, name: str, value: str | None) -> None:
    """Set a value or, with None, unset it."""
    rows.delete_where(
        session, ChannelConfigRow, ChannelConfigRow.channel_id == channel_id, ChannelConfigRow.name == name
    )
    if value:
        rows.insert_if_new(session, ChannelConfigRecord(channel_id=channel_id, name=name, value=value))
