"""Read a time as people say it."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta

FORMS = "2026-03-14, '2026-03-14 18:00', yesterday, friday, last-week or 3-days-ago"
_AGO = re.compile(r"(\d{1,4}|an?) (minute|hour|day|week)s? ago")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def end_of(text: str, now: datetime) -> datetime | None:
    """Return the last moment of the time that a text names, or None if it names none."""
    words, today = re.sub(r"[-_. ]+", " ", text.strip().lower()), now.date()
    if ago := _AGO.fullmatch(words):
        return now - timedelta(**{f"{ago[2]}s": int(ago[1]) if ago[1].isdecimal() else 1})
    days_back = {"today": 0, "yesterday": 1, "this week": 0, "last week": today.weekday() + 1}
    days_back["last month"] = today.day
    for number, name in enumerate(_WEEKDAYS):
        days_back[name] = days_back[f"last {name}"] = (today.weekday() - number) % 7 or 7
    if words in days_back:
        return datetime.combine(today - timedelta(days_back[words]), time.max)
    with suppress(ValueError):
        if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
            return datetime.combine(date.fromisoformat(text), time.max)
        if re.fullmatch(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d", text):
            return datetime.fromisoformat(text).replace(second=59, microsecond=999_999)
    return None
