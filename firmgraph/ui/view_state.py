"""A page's view: all that decides what the page shows, kept in the address and nowhere else.

    @dataclass(frozen=True)
    class PathView(View):
        firm: str = ""
        tiers: Annotated[int, Field(ge=1, le=6)] = 2
        countries: tuple[str, ...] = ()
        as_of: date | None = None

    view = PathView.current().within(countries=known_countries)
    st.multiselect("Countries", known_countries, **view.bind("countries"))
    st.button("Deeper", on_click=partial(view.go, tiers=view.tiers + 1))

Draw the page from `view`, and not from what the widgets return. So a reload, a link and the
browser's Back all give the same page.
"""

from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Any, Self, get_origin, get_type_hints

import streamlit as st
from pydantic import TypeAdapter, ValidationError

from firmgraph.ui.text import escape_markdown

Parameters = dict[str, list[str]]


@dataclass(frozen=True)
class View:
    """Each field has a default, and is text, a number, a flag, a date, an enum or a tuple."""

    @classmethod
    def current(cls) -> Self:
        """The view in the address. Call it once, at the top of the page."""
        values = {}
        for name, (adapter, is_tuple) in _adapters(cls).items():  # type: ignore[arg-type]
            if texts := st.query_params.get_all(name):
                given = list(filter(None, texts)) if is_tuple else texts[-1]
                try:
                    values[name] = adapter.validate_python(given)
                except ValidationError:
                    _warn_ignored(name, texts)
        return cls(**values)._remembered()

    def within(self, **choices: Collection[Any]) -> Self:
        """The view, less any value that is not among these choices for its field. It says which."""
        view = self
        for name, allowed in choices.items():
            value, default = getattr(self, name), getattr(type(self)(), name)
            items = value if isinstance(value, tuple) else (value,)
            if value != default and (unknown := [item for item in items if item not in allowed]):
                _warn_ignored(name, unknown)
                known = tuple(item for item in items if item in allowed)
                view = replace(view, **{name: known or default})
        return view._remembered()

    def go(self, **changes: Any) -> None:
        """Change fields, as one step of the browser's history. Call it from a widget's callback."""
        # A quick second click can come before the browser has the first one's address.
        latest = st.session_state.get(f"view {type(self).__name__}", self)
        st.query_params.from_dict(replace(latest, **changes)._remembered().parameters())

    def bind(self, name: str, **also: Any) -> dict[str, Any]:
        """The options that tie a widget, or `st.tabs`, to a field. Give it no default of its own.

        `also` are fields to set whenever this one changes. Emptying the widget restores the
        field's default, unless the field is a tuple.
        """
        key = self.key(name)
        value = getattr(self, name)
        # On every run, or a widget that is drawn late, as in a popover, would report its own
        # default. Text that is being typed stays.
        st.session_state[key] = list(value) if isinstance(value, tuple) else value

        def on_change() -> None:
            chosen = st.session_state[key]
            if chosen is None:
                chosen = getattr(type(self)(), name)
            self.go(**{name: tuple(chosen) if isinstance(chosen, list) else chosen}, **also)

        return {"key": key, "on_change": on_change}

    def key(self, name: str) -> str:
        """The key of the widget that is bound to a field."""
        return f"{type(self).__name__} {name}"

    def parameters(self) -> Parameters:
        """The view as an address has it, as for `st.page_link`. Defaults are left out."""
        parameters = {}
        for field in fields(self):
            value = getattr(self, field.name)
            if value != field.default:
                items = value if isinstance(value, tuple) else (value,)
                texts = [str(getattr(item, "value", item)) for item in items]
                parameters[field.name] = texts or [""]
        return parameters

    def _remembered(self) -> Self:
        st.session_state[f"view {type(self).__name__}"] = self
        return self


def remember_address(page: str, shared: Collection[str]) -> None:
    """Note the open page's address, and which of the shared fields it has, for `address_of`."""
    st.session_state.arrived = st.session_state.get("open page") != page
    st.session_state["open page"] = page
    address = {name: st.query_params.get_all(name) for name in st.query_params}
    st.session_state.setdefault("addresses", {})[page] = address
    passed_on = st.session_state.setdefault("shared", {})
    if "firm" in shared and address.get("firm") not in (None, passed_on.get("firm")):
        # A newly chosen firm takes the place of a list or a portfolio.
        passed_on.pop("of", None)
    passed_on.update({name: address.get(name) for name in shared})


def address_of(page: str, shared: Collection[str], kept: Collection[str] = ()) -> Parameters:
    """The page as it was left, or afresh if a shared field has changed on another since."""
    left: Parameters = st.session_state.addresses.get(page, {})
    now = {name: st.session_state.shared.get(name) for name in shared}
    if all(left.get(name) == value for name, value in now.items()):
        return left
    now |= {name: left.get(name) for name in kept}
    return {name: value for name, value in now.items() if value}


def back_button() -> None:
    """The browser's Back, so that there is one history."""
    st.components.v2.component("back", html=_BACK_HTML, css=_BACK_CSS, js=_BACK_SCRIPT)(
        key="back", width="content"
    )


@cache
def _adapters(view: type[View]) -> dict[str, tuple[TypeAdapter[Any], bool]]:
    """Each field's parser, and whether the field is a tuple."""
    plain, annotated = get_type_hints(view), get_type_hints(view, include_extras=True)
    return {
        field.name: (TypeAdapter(annotated[field.name]), get_origin(plain[field.name]) is tuple)
        for field in fields(view)
    }


def _warn_ignored(name: str, values: Collection[Any]) -> None:
    listed = ", ".join(map(str, values))
    st.warning(escape_markdown(f"The address has “{listed}” for {name}, which is not on offer."))


_BACK_HTML = '<button type="button"><span aria-hidden="true">←</span> Back</button>'
_BACK_CSS = """button {
  height: 2.5rem; padding: 0 .75rem; font: inherit; font-size: .875rem; color: inherit;
  background: none; border: 1px solid var(--st-border-color); cursor: pointer;
  border-radius: var(--st-button-radius); white-space: nowrap
}
button:disabled { opacity: .4; cursor: not-allowed }"""
_BACK_SCRIPT = """export default ({ parentElement }) => {
  const button = parentElement.querySelector("button");
  const update = () => { button.disabled = window.navigation?.canGoBack === false; };
  button.onclick = () => history.back();
  update();
  window.navigation?.addEventListener("currententrychange", update);
  return () => window.navigation?.removeEventListener("currententrychange", update);
};"""
