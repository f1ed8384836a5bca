"""The database itself: connections, transactions, rows and paging. Start at `database`."""
