"""Search lm-eval's tasks, groups and tags by name and dataset."""

from evalmake.errors import EvalmakeError
from evalmake.system.terminal import text_table
from evalmake.tasks.lm_eval import catalog

_TYPES = {
    "multiple_choice": "multiple choice",
    "loglikelihood": "likelihood",
    "loglikelihood_rolling": "perplexity",
}
_NEEDS = {"unsafe_code": "runs code", "doc_to_image": "images", "doc_to_audio": "audio"}


def search(words: list[str]) -> str:
    """Return a table of the entries that have every word. Exact names and groups come first."""
    try:
        entries = catalog.catalog()
    except ValueError as error:
        raise EvalmakeError(str(error)) from None
    sought = [word.casefold() for word in words]
    names = [
        name
        for name, entry in entries.items()
        if all(word in f"{name} {entry.get('dataset_path', '')}".casefold() for word in sought)
    ]
    if not names:
        raise EvalmakeError(
            f"no task of lm-eval's has {' and '.join(map(repr, words))} in its name"
        )
    names.sort(key=lambda n: (n.casefold() not in sought, entries[n]["kind"] == "task", n))
    rows = [(name, *_described(entries[name])) for name in names]
    table = text_table(("name", "is", "dataset"), rows)
    return f"{table}\n\n{len(rows):,} found. To run one: evalmake run --task lm_eval:{names[0]}"


def _described(entry: catalog.Entry) -> tuple[str, str]:
    if entry["kind"] != "task":
        return f"{entry['kind']} of {len(entry['members'])}", ""
    needs = [text for key, text in _NEEDS.items() if key in entry]
    kind = (
        "own class" if "class" in entry else _TYPES.get(entry.get("output_type", ""), "generation")
    )
    return ", ".join([kind, *needs]), str(entry.get("dataset_path", ""))
