"""The date of a view, which several pages share."""

from datetime import date
from typing import Annotated

import streamlit as st
from pydantic import Field

from firmgraph.ui.view_state import View

FIRST_DAY, LAST_DAY = date(1900, 1, 1), date(2100, 1, 1)
# The type of a view's field `as_of`. None is today.
AsOf = Annotated[date, Field(ge=FIRST_DAY, le=LAST_DAY)] | None


def as_of_input(view: View) -> None:
    st.date_input("As of", None, FIRST_DAY, LAST_DAY, format="YYYY-MM-DD", **view.bind("as_of"))
