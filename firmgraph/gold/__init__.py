"""Preparing gold labels: enriching and screening profiles, and mining pairs to vote on."""
