"""Running as a program: messages on standard error, the exit status, and stop signals."""

import logging
import re
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from tqdm import tqdm

from firmgraph.errors import FirmgraphError
from firmgraph.runtime.progress import close_progress_bars, log

# A terminal acts on control characters, and on the marks that reorder text.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """The text with a space in place of each character that a terminal would act on."""
    return _CONTROL.sub(" ", text)


def run_program(main: Callable[[], object]) -> None:
    """Run `main` with messages on standard error. An expected failure is one line and exit 1."""
    log.addHandler(_StderrHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    # The driver reports each retry, with its own details. A failure still ends in our sentence.
    logging.getLogger("neo4j").addHandler(logging.NullHandler())
    try:
        main()
    except (FirmgraphError, OSError) as error:
        # A bar that the failed work left open would be drawn again under the message.
        close_progress_bars()
        log.error("Error: %s", error)
        sys.exit(1)


@contextmanager
def until_stopped() -> Iterator[None]:
    """Leave the block quietly at Ctrl-C or SIGTERM. Code inside sees a KeyboardInterrupt."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        yield


class _StderrHandler(logging.Handler):
    """Writes messages above any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        tqdm.write(printable(record.getMessage()), sys.stderr)
        if record.exc_info:
            traceback.print_exception(record.exc_info[1])
