"""Read a cell's responses from a file that another tool made."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from evalmake.data.files import read_rows
from evalmake.errors import EvalmakeError, some
from evalmake.stages.collect.finish_reasons import finish_reason, reason_notices
from evalmake.stages.collect.spec import Collected
from evalmake.stages.render.arrangement import Arrangement
from evalmake.stages.render.conversation import conversation
from evalmake.store.responses import RESPONSES
from evalmake.system.file_hashes import hash_files
from evalmake.system.tables import Row, batched, read_batches, read_columns, write_rows
from evalmake.system.templates import field_name

# `field_name` also finds other spellings, such as finishReason. The last three are those of
# Ollama, llama.cpp and Amazon Titan.
_REASON_FIELDS = ("finish_reason", "stop_reason", "done_reason", "stop_type", "completion_reason")
_TEXTS = pa.large_list(pa.large_string())
_ANSWERS = pa.schema({"id": pa.string(), "texts": _TEXTS, "reasons": _TEXTS})


def collect_external(
    file: Path,
    items: Path,
    shots: Sequence[Sequence[str]],
    arrangement: Arrangement,
    limited: bool,
    output: Path,
) -> Collected:
    """Match responses to items by id. If the task is `limited`, other ids are to be expected."""
    batches = (pa.RecordBatch.from_pylist(rows, _ANSWERS) for rows in batched(_answers(file)))
    answers = pa.Table.from_batches(batches, _ANSWERS).combine_chunks()
    positions: dict[str, int] = {}
    repeated = [
        i for n, i in enumerate(answers["id"].to_pylist()) if positions.setdefault(i, n) != n
    ]
    if repeated:
        raise EvalmakeError(
            f"{file} repeats the ids {some(dict.fromkeys(repeated))}. "
            'Give several samples as {"id": ..., "responses": [...]}'
        )
    ids = read_columns(items, ["id"])["id"].to_pylist()
    extra = [] if positions.keys() == set(ids) else sorted(positions.keys() - set(ids))
    unknown = f"{len(extra):,} ids that are not the task's: {some(extra)}"
    if missing := [item_id for item_id in ids if item_id not in positions]:
        lacks = f"{file} lacks {len(missing):,} of the task's {len(ids):,} ids: {some(missing)}"
        raise EvalmakeError(f"{lacks}. It has {unknown}" if extra else lacks)
    counts, reasons = set(), Counter[str | None]()

    def rows() -> Iterator[Row]:
        for batch in read_batches(items):
            own = answers.take([positions[item_id] for item_id in batch["id"].to_pylist()])
            for item, answer in zip(batch.to_pylist(), own.to_pylist(), strict=True):
                prompt = "\n\n".join(m["content"] for m in conversation(item, shots, arrangement))
                counts.add(len(answer["texts"]))
                for n, (text, why) in enumerate(
                    zip(answer["texts"], answer["reasons"], strict=True)
                ):
                    row = {"id": item["id"], "sample": n, "prompt": prompt}
                    reasons[why] += 1
                    yield row | {"response": text, "finish_reason": why}

    write_rows(output, RESPONSES, rows())
    notices = [f"{file} has {unknown}. They were left out"] if extra and not limited else []
    notices += [f"{file}: {notice}" for notice in reason_notices(reasons)]
    return Collected(min(counts), hash_files([file])[file], notices=notices)


def _answers(file: Path) -> Iterator[Row]:
    for row in read_rows(file):
        names = ("id", "response", "responses", *_REASON_FIELDS)
        found = {name: row.fields[own] for name in names if (own := field_name(row.fields, name))}
        texts = found.get("responses") or [found.get("response")]
        reasons = next(filter(None, map(found.get, _REASON_FIELDS)), None)
        if not isinstance(reasons, list):
            reasons = [reasons] * len(texts) if isinstance(texts, list) else []
        if (
            found.get("id") is None
            or not isinstance(texts, list)
            or not all(isinstance(text, str | int | float) for text in texts)
            or len(reasons) != len(texts)
        ):
            raise EvalmakeError(
                f'{file}, {row.place}: expected {{"id": ..., "response": "text"}} or '
                f'{{"id": ..., "responses": ["text", ...]}}, but found {row.fields!r:.120}'
            )
        yield {
            "id": str(found["id"]).strip(),
            "texts": [str(text) for text in texts],
            "reasons": [finish_reason(str(reason or "")) for reason in reasons],
        }
