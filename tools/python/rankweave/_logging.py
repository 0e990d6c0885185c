"""Puts the logging module's messages on the timeline."""

import logging

from ._native import is_enabled, log


class LogHandler(logging.Handler):
    """Records each message on the thread that logs it."""

    def emit(self, record: logging.LogRecord) -> None:
        try:
            if is_enabled():
                log(self.format(record), record.levelno)
        except Exception:
            self.handleError(record)
