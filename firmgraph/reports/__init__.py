"""Annual reports to profiles, and to links that wait for review."""
