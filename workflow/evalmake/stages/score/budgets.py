"""Score a cell again as if its token limit had been lower, from the answers that are stored."""

from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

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

    def tokens(self, responses: Sequence[Row]) -> Iterator[list[int]]:
        """Yield the stored ids of each response."""
        positions = self._index.find(np.array([response["key"] for response in responses], KEY))
        return (record["tokens"] for record in self._index.records(positions))

    def cut(self, text: str, ids: list[int]) -> str:
        """Return the start of a text, given its first ids."""
        start: str = self._tokenizer.decode(ids, skip_special_tokens=self._skips_special)
        # Out of its context, SentencePiece drops an answer's first space.
        dropped = max(_leading_spaces(text) - _leading_spaces(start), 0) if start.strip() else 0
        return text[: len(start) + dropped]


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
    rescored = _rescore(budgets, new_scorer, cutter, answered_items(items, responses))
    lengths = read_columns(responses, ["output_tokens", "finish_reason"])
    was_cut = pc.equal(lengths["finish_reason"], "length")
    for budget in budgets:
        rows = [row | rescored[budget].get(row["id"], {}) for row in whole.to_pylist()]
        table = pa.Table.from_pylist(rows, whole.schema)
        batches += table.append_column("budget", pa.repeat(budget, len(table))).to_batches()
        is_cut = pc.or_kleene(was_cut, pc.greater(lengths["output_tokens"], budget))
        found.append(Budget(budget, pc.sum(is_cut).as_py() or 0, is_exact=cutter is not None))
    write_batches(output, batches[0].schema, batches)
    return found


def _rescore(
    budgets: Sequence[int],
    new_scorer: Callable[[], Scorer],
    cutter: Cutter | None,
    answered: Iterator[tuple[Row, list[Row]]],
) -> dict[int, dict[str, Row]]:
    """Return for each budget the values of the items that it cuts. Each answer is read once."""
    values: dict[int, dict[str, Row]] = {budget: {} for budget in budgets}
    with ExitStack() as stack:
        scorers = {budget: stack.enter_context(closing(new_scorer())) for budget in budgets}
        for batch in in_batches(answered):
            long = [row for _, rows in batch for row in rows if _is_over(row, min(budgets))]
            ids = {}
            if cutter:
                for row, tokens in zip(long, cutter.tokens(long), strict=True):
                    ids[row["key"]] = array("i", tokens)
            for budget, scorer in scorers.items():
                cut = [
                    (item, [_within(row, budget, cutter, ids) for row in rows])
                    for item, rows in batch
                    if any(_is_over(row, budget) for row in rows)
                ]
                for (item, _), scored in zip(cut, scorer.score(cut) if cut else (), strict=True):
                    values[budget][item["id"]] = scored.values
    return values


def _is_over(response: Row, budget: int) -> bool:
    return bool((response["output_tokens"] or 0) > budget)


def _within(response: Row, budget: int, cutter: Cutter | None, ids: dict[str, "array[int]"]) -> Row:
    """Return a copy of a response, as it would have been under this limit."""
    if not _is_over(response, budget):
        return dict(response)
    ending = {"finish_reason": "length", "stop": None, "output_tokens": budget}
    if not cutter:
        return response | ending | {"refused": True}
    text = cutter.cut(response["response"], ids[response["key"]][:budget].tolist())
    return response | ending | {"response": text}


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
