"""Changes to the data: each runs once, to its end, and reports on whichever page is open.

Streamlit stops a script at the user's next click, so a change runs on a thread of its own.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from time import monotonic

import streamlit as st

from firmgraph.api import Graph
from firmgraph.errors import FirmgraphError
from firmgraph.runtime.progress import log, progress_callback
from firmgraph.ui import guests, widgets
from firmgraph.ui.advice import in_page_terms
from firmgraph.ui.text import escape_markdown

# A quick change is waited for, so that the page is drawn once, with its result.
WAIT_SECONDS = 1.0
# A click that is already on its way when a result is drawn arrives within this time.
SECOND_CLICK_SECONDS = 2.0
TARGETS_LISTED = 10

# Makes the change, and returns a sentence on what it did. It must not call Streamlit.
Work = Callable[[], str]

_starting = threading.Lock()


class Action(threading.Thread):
    def __init__(self, title: str, work: Work, inputs: object = None) -> None:
        super().__init__(daemon=True)
        self.title = title
        self._inputs = inputs
        self.step = ""
        self.fraction_done = 0.0
        self.message = ""
        self.failed = False
        # The page that has been drawn with the result, once one has.
        self.reported_on: str | None = None
        self._reported_at = 0.0
        self._work = work
        self._own_change = guests.own_change()

    def note_reported(self, page: str) -> None:
        if not self.reported_on:
            self._reported_at = monotonic()
        self.reported_on = page

    def is_repeated_by(self, title: str, inputs: object) -> bool:
        """Whether a request for this change is only a second click. A failed one may be retried."""
        if title != self.title or inputs not in (None, self._inputs):
            return False
        is_fresh = monotonic() - self._reported_at < SECOND_CLICK_SECONDS
        return not self.reported_on or (is_fresh and not self.failed)

    def run(self) -> None:
        progress_callback.set(self._note_progress)
        try:
            with self._own_change:
                self.message = self._work()
        except FirmgraphError as error:
            self._fail(in_page_terms(str(error)))
        # On this thread nothing else would tell the user.
        except Exception as error:
            log.exception("%s failed", self.title)
            self._fail(f"{type(error).__name__}: {error}")
        finally:
            # It may hold large uploads.
            del self._work

    def _fail(self, cause: str) -> None:
        self.failed = True
        self.message = f"{self.title} failed. {cause}"

    def _note_progress(self, step: str, done: int, total: int | None) -> None:
        self.step = step
        self.fraction_done = widgets.fraction_done(done, total)


def start(title: str, work: Work, inputs: object = None) -> None:
    """Start a change. Its title names the target, as in "Loading firms.csv".

    A second click does nothing. `inputs` tell apart two changes that have the same title.
    """
    actions = _session_actions()
    with _starting:
        if any(action.is_repeated_by(title, inputs) for action in actions):
            return
        actions[:] = [action for action in actions if not action.reported_on]
        action = Action(title, work, inputs)
        action.start()
        actions.append(action)


def confirm(
    question: str, verb: str, title: str, work: Work, note: str = "", targets: Sequence[str] = ()
) -> None:
    """Ask in a dialog before starting a change. The dialog is bound to that one change."""
    is_started = False

    def start_once() -> None:
        nonlocal is_started
        # Streamlit may deliver a second click long after the dialog has closed.
        if not is_started:
            is_started = True
            start(title, work, (question, targets))

    @st.dialog("Are you sure?")
    def ask() -> None:
        st.markdown(f"**{escape_markdown(question)}**")
        if targets:
            more = len(targets) - TARGETS_LISTED
            st.text("\n".join([*targets[:TARGETS_LISTED], *[f"and {more:,} more"] * (more > 0)]))
        if note:
            st.caption(escape_markdown(note))
        with st.container(horizontal=True):
            confirmed = st.button(verb, type="primary", on_click=start_once)
            if st.button("Cancel") or confirmed:
                st.rerun()

    ask()


def describe_correction(graph: Graph, import_id: str | None, target: str) -> str:
    """The result of a correction, in the words of its import. It has none if it changed nothing."""
    if import_id is None:
        return f"Nothing has changed: the graph already has this for {target}."
    record = graph.imports().set_index("import").loc[import_id]
    return " ".join([f"Saved. {record['file']}.", *record[["notes"]].dropna()])


@contextmanager
def reported(page: str) -> Iterator[None]:
    """Show the progress and the results of changes, over the page that the block draws."""
    actions = _session_actions()
    deadline = monotonic() + WAIT_SECONDS
    for action in actions[:]:
        action.join(max(deadline - monotonic(), 0))
    with _starting:
        actions[:] = [action for action in actions if action.reported_on in (None, page)]
        running = [action for action in actions if action.is_alive()]
        ended = [action for action in actions if action not in running]
    # It floats, so that a result moves no button under the pointer.
    with st.container(key="status"):
        for action in ended:
            show = st.error if action.failed else st.success
            show(escape_markdown(action.message))
        if running:
            _show_progress(running)
        elif ended:
            st.button(
                "✕",
                key="dismiss",
                help="Dismiss",
                type="tertiary",
                on_click=_dismiss,
                args=(ended,),
            )
    yield
    for action in ended:
        action.note_reported(page)


@st.fragment(run_every=0.5)
def _show_progress(running: list[Action]) -> None:
    for action in running:
        if not action.is_alive():
            st.rerun()
        text = " · ".join(filter(None, [action.title, action.step]))
        st.progress(action.fraction_done, escape_markdown(text))


def _dismiss(ended: list[Action]) -> None:
    actions = _session_actions()
    with _starting:
        actions[:] = [action for action in actions if action not in ended]


def _session_actions() -> list[Action]:
    if "actions" not in st.session_state:
        # Reloading the browser's tab starts a new session, which should still see its load.
        st.session_state.actions = [t for t in threading.enumerate() if isinstance(t, Action)]
    actions: list[Action] = st.session_state.actions
    return actions
