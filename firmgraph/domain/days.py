"""Days as the user counts them: by this computer's time zone, and not by UTC or the database's."""

from datetime import UTC, date, datetime


def today() -> date:
    return local_day(datetime.now(UTC))


def local_day(time: datetime | str) -> date:
    """The day of a time that has a zone, which may be ISO text."""
    return (datetime.fromisoformat(time) if isinstance(time, str) else time).astimezone().date()
