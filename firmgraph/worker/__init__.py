"""The loop that takes queued jobs and runs them."""
