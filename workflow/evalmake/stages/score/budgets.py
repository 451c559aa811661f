"""Score a cell again as if its token limit had been lower, from the answers that are stored."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalmake.engines.detokenizer import BROKEN, LONGEST_CHARACTER
from evalmake.models.resolved import ResolvedModel
from evalmake.models.tokenizer import load_tokenizer
from evalmake.scorers.scorer import Scorer
from evalmake.stages.score.cell import answered_items, in_batches
from evalmake.stages.score.spec import RETURNED, Budget
from evalmake.store.folder import Store
from evalmake.store.index import KEY, Index
from evalmake.system.tables import Row, read_columns, write_batches

_LEAST, _MOST_BUDGETS = 16, 6


def usual_budgets(limit: int) -> list[int]:
    """Return the few largest powers of two below a limit."""
    powers = (1 << n for n in range(limit.bit_length()))
    return [budget for budget in powers if _LEAST <= budget < limit][-_MOST_BUDGETS:]


class Cutter:
    """Finds where in its text an answer reaches so many tokens."""

    def __init__(self, model: ResolvedModel, store: Store, keeps_special_tokens: bool) -> None:
        self._index, self._tokenizer = Index(store, model.identity), _tokenizer_of(model)
        self._skips_special = not keeps_special_tokens

    def cut(self, responses: Sequence[Row], budget: int) -> Iterator[str]:
        """Yield the text of each response's first tokens."""
        positions = self._index.find(np.array([response["key"] for response in responses], KEY))
        for response, record in zip(responses, self._index.records(positions), strict=True):
            yield start_of(response["response"], record["tokens"][:budget], self._decode)

    def _decode(self, ids: list[int]) -> str:
        text: str = self._tokenizer.decode(ids, skip_special_tokens=self._skips_special)
        return text


def start_of(text: str, ids: list[int], decode: Callable[[list[int]], str]) -> str:
    """Return what an answer's text would have been, had it ended after these ids."""
    start, broken = decode(ids), ""
    if start.endswith(BROKEN):  # With byte fallback, the characters before it are broken too.
        shorter = (decode(ids[:-less]) for less in range(1, LONGEST_CHARACTER))
        start, broken = max((each.rstrip(BROKEN) for each in (start, *shorter)), key=len), BROKEN
    # Out of its context, SentencePiece drops an answer's first space.
    dropped = max(_leading_spaces(text) - _leading_spaces(start), 0) if start.strip() else 0
    end = len(start) + dropped
    return text[:end] + broken if end < len(text) else text


def score_budgets(
    budgets: Sequence[int],
    new_scorer: Callable[[], Scorer],
    cutter: Cutter | None,
    items: Path,
    responses: Path,
    values: Path,
    output: Path,
) -> list[Budget]:
    """Write each item's values at each budget. `values` has them at the cell's own limit.

    Without a `cutter`, an answer that is over the budget counts as none.
    """
    whole, batches, found = read_columns(values), [], []
    whole = whole.select([name for name in whole.column_names if not name.startswith(RETURNED)])
    lengths = read_columns(responses, ["output_tokens", "finish_reason"])
    was_cut = pc.equal(lengths["finish_reason"], "length")
    for budget in budgets:
        rows = {row["id"]: row for row in whole.to_pylist()}
        with closing(new_scorer()) as scorer:
            for batch in in_batches(_over_budget(items, responses, budget)):
                _cut_to(budget, [row for _, own in batch for row in own], cutter)
                for (item, _), scored in zip(batch, scorer.score(batch), strict=True):
                    rows[item["id"]] |= scored.values
        table = pa.Table.from_pylist(list(rows.values()), whole.schema)
        batches += table.append_column("budget", pa.repeat(budget, len(table))).to_batches()
        is_cut = pc.or_kleene(was_cut, pc.greater(lengths["output_tokens"], budget))
        found.append(Budget(budget, pc.sum(is_cut).as_py() or 0, is_exact=cutter is not None))
    write_batches(output, batches[0].schema, batches)
    return found


def _over_budget(items: Path, responses: Path, budget: int) -> Iterator[tuple[Row, list[Row]]]:
    """Yield the items that have an answer over the budget."""
    for item, rows in answered_items(items, responses):
        if any((row["output_tokens"] or 0) > budget for row in rows):
            yield item, rows


def _cut_to(budget: int, responses: list[Row], cutter: Cutter | None) -> None:
    """Make responses what they would have been under this limit."""
    too_long = [row for row in responses if (row["output_tokens"] or 0) > budget]
    if cutter:
        for row, text in zip(too_long, cutter.cut(too_long, budget), strict=True):
            row["response"] = text
    else:
        for row in too_long:
            row["refused"] = True
    for row in too_long:
        row |= {"finish_reason": "length", "stop": None, "output_tokens": budget}


def _tokenizer_of(model: ResolvedModel) -> Any:
    """Importing transformers would take longer than scoring most cells."""
    file = Path(model.folders.tokenizer, "tokenizer.json")
    if model.trust_remote_code or not file.exists():
        tokenizer = load_tokenizer(model)
        tokenizer.clean_up_tokenization_spaces = False
        return tokenizer
    from tokenizers import Tokenizer

    return Tokenizer.from_file(str(file))


def _leading_spaces(text: str) -> int:
    return len(text) - len(text.lstrip(" "))
