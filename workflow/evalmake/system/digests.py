"""Hashes of values. Keys in users' stores are made of these, so they must never change."""

import hashlib
import json


def digest(*values: object) -> str:
    """Hash JSON values to 32 hex digits. The order of a mapping's keys does not matter."""
    text = json.dumps(values, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:32]
