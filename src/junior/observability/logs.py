"""Sets up logging to standard error, with ids in place of people's words and with no secrets."""

import json
import logging
import sys
import traceback

import structlog
from structlog.typing import EventDict, ExcInfo

from junior.security import secrets

log = structlog.get_logger(__name__)

_FIRST_FIELDS = ("timestamp", "level", "event")
_console = structlog.dev.ConsoleRenderer(colors=False)


def configure(level: int = logging.INFO, *, as_json: bool = False) -> None:
    """Log Junior's own events from `level` up, and only the warnings of its libraries."""
    shared: list[structlog.typing.Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.ExceptionRenderer(_traceback),
    ]
    structlog.configure(
        processors=[*shared, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.make_filtering_bound_logger(level),
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=shared,
            processors=[
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                _render_json if as_json else _render_text,
            ],
        )
    )
    logging.basicConfig(handlers=[handler], level=max(level, logging.WARNING), force=True)
    logging.captureWarnings(as_json)
    logging.getLogger("asyncio").addFilter(_keep_first_line)
    for package in ("junior", "junior_api", "junior_cli"):
        logging.getLogger(package).setLevel(level)


def announce(text: str) -> None:
    """Tell a daemon's operator something: as plain text at a terminal, and elsewhere as a line of the log."""
    if sys.stderr.isatty():
        print(text, file=sys.stderr, flush=True)
    else:
        log.info(text)


def _keep_first_line(record: logging.LogRecord) -> bool:
    """Cut asyncio's record to its first line. The rest quotes a failed task, with its error's message."""
    record.msg, record.args = record.getMessage().partition("\n")[0], None
    return True


def _render_text(logger: object, method: str, event: EventDict) -> str:
    return secrets.redact(_console(logger, method, event))


def _render_json(logger: object, method: str, event: EventDict) -> str:
    values = {
        name: value if isinstance(value, int | float | None) else secrets.redact(str(value))
        for name, value in event.items()
    }
    return json.dumps(dict.fromkeys(_FIRST_FIELDS) | values)


def _traceback(exc_info: ExcInfo) -> str:
    """A traceback without the errors' messages, which may quote whatever the code had in hand."""
    chain: list[BaseException] = []
    error: BaseException | None = exc_info[1]
    while error is not None and error not in chain:
        chain.append(error)
        if isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        else:
            error = error.__cause__ if error.__suppress_context__ else error.__context__
    return "\n\n".join(
        f"Traceback (most recent call last):\n{''.join(traceback.format_tb(each.__traceback__))}{_error_name(each)}"
        for each in reversed(chain)
    )


def _error_name(error: BaseException) -> str:
    name = f"{type(error).__module__}.{type(error).__qualname__}".removeprefix("builtins.")
    return f"{name}: {error.strerror}" if isinstance(error, OSError) and error.strerror else name
