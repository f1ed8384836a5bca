"""What a server that several tests share logs during one of them."""

from contextlib import contextmanager


@contextmanager
def clean(server, *secrets):
    """Show it if the test fails, and demand that it holds no traceback and none of `secrets`."""
    seen = len(server.stderr)
    yield
    print(log := server.stderr[seen:])
    assert [word for word in ["Traceback", *secrets] if word in log] == []
