"""The explorer's colours. All text has a contrast of at least 4.5:1, in light and in dark."""

LIGHT_PAPER, DARK_PAPER = "#ffffff", "#171614"
LIGHT_ACCENT, DARK_ACCENT = "#2560c8", "#8fb6f5"
# The page's background, as CSS.
PAPER = f"light-dark({LIGHT_PAPER}, {DARK_PAPER})"
SETTINGS = {
    "theme.light.primaryColor": LIGHT_ACCENT,
    "theme.light.backgroundColor": LIGHT_PAPER,
    "theme.dark.primaryColor": DARK_ACCENT,
    "theme.dark.backgroundColor": DARK_PAPER,
}
# What Streamlit has no setting for. It fades captions, writes in white on the accent colour even
# where that is pale, and colours code alike in both themes.
STYLE = f"""<style>
/* Popovers and dialogs are outside the element that Streamlit gives a colour scheme. */
body {{ color-scheme: light dark }}
[data-testid="stHeader"], .st-key-status:has(.stAlert, .stProgress), [class*="st-key-panel-"] {{
  background: {PAPER}
}}
[data-testid="stCaptionContainer"] {{ opacity: .85 }}
button[kind^="primary"]:enabled, [data-tag], [role="gridcell"] > [data-selected],
[role="spinbutton"][data-type]:focus {{
  color: {PAPER} !important
}}
[data-testid="stCode"] .token {{ color: inherit !important }}
[data-testid="stCode"] .token:is(.keyword, .function) {{
  color: light-dark({LIGHT_ACCENT}, {DARK_ACCENT}) !important
}}
[data-testid="stCode"] .token:is(.string, .number, .variable) {{
  color: light-dark(#0f6b4c, #6fd3a9) !important
}}
[data-testid="stCode"] .token.comment {{ opacity: .75 }}
</style>"""
