"""Forget records without rewriting segments: a list, by segment and key, marks them invalid.

It needs no lock, no clock and no right to change another user's segment. A record that is
generated afterwards is in another segment, so it stands.
"""

import json
import secrets
from collections import defaultdict
from collections.abc import Container, Mapping
from contextlib import suppress

from evalmake.errors import EvalmakeError
from evalmake.store.folder import Store, unwritable
from evalmake.store.lines import scan
from evalmake.system.atomic import write_json


def retract(store: Store, identity: str, keys_by_segment: Mapping[str, list[str]]) -> None:
    """Mark records as forgotten, so that the next run generates them again."""
    if not keys_by_segment:
        return
    path = store.retractions(identity) / f"{secrets.token_hex(12)}.json"
    try:
        write_json(path, keys_by_segment, durable=True)
    except OSError as error:
        raise unwritable(path, error) from None


def retracted(store: Store, identity: str) -> dict[str, set[bytes]]:
    """Return the forgotten keys by the name of their segment. Any other name gives an empty set."""
    void: dict[str, set[bytes]] = defaultdict(set)
    for path in store.retractions(identity).glob("*.json"):
        try:
            for segment, keys in json.loads(path.read_bytes()).items():
                void[segment].update(key.encode() for key in keys)
        except FileNotFoundError:
            continue
        except (OSError, ValueError, AttributeError, TypeError):
            raise EvalmakeError(
                f"{path}, a list of forgotten records, cannot be read. Delete it, and run "
                "`evalmake forget` again"
            ) from None
    return void


def holders(store: Store, identity: str, keys: Container[bytes]) -> dict[str, list[str]]:
    """Return every record with one of the keys, in the form that `retract` takes."""
    found = {
        path.name: [line.key.decode() for line in scan(path) if line.key and line.key in keys]
        for path in store.segments(identity)
    }
    return {name: held for name, held in found.items() if held}


def drop_spent(store: Store, identity: str) -> None:
    """Delete the lists whose records have all been pruned."""
    for path in store.retractions(identity).glob("*.json"):
        listed = json.loads(path.read_bytes())
        keys = {key.encode() for held in listed.values() for key in held}
        left = holders(store, identity, keys)
        if not any(set(held) & set(left.get(name, ())) for name, held in listed.items()):
            path.unlink()
    with suppress(OSError):
        store.retractions(identity).rmdir()
