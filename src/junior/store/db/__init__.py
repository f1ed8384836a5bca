"""The database itself: connections, transactions, rows and paging. Start at `database`."""

from junior.store.db.database import Database, Unavailable
from junior.store.db.formats import NewerRecord
from junior.store.db.paging import Page
from junior.store.db.rows import BadRecord
from junior.store.db.session import Session
from junior.store.db.statements import Prepared

__all__ = ["BadRecord", "Database", "NewerRecord", "Page", "Prepared", "Session", "Unavailable"]
