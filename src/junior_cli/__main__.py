"""`python -m junior_cli`."""

from junior_cli import main

main()
