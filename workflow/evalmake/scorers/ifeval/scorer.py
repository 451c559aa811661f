"""Score IFEval: whether a response follows each instruction, strictly and loosely."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import fmean

import pyarrow as pa

from evalmake.errors import EvalmakeError, suggest
from evalmake.scorers.ifeval.instructions import CHECKS
from evalmake.scorers.scorer import Scored, Setup
from evalmake.system.tables import Row

_READINGS = ("strict", "loose")
_Instruction = tuple[str, Callable[[str], bool]]  # its name with its arguments, and its check


def loose_readings(text: str) -> list[str]:
    """The text with and without its first line, its last line and its asterisks."""
    lines = text.split("\n")
    cuts = [text, *("\n".join(kept).strip() for kept in (lines[1:], lines[:-1], lines[1:-1]))]
    return list(dict.fromkeys([*cuts, *(cut.replace("*", "") for cut in cuts)]))


class InstructionScorer:
    """A sample's `score` is 1 if it follows all of its instructions strictly."""

    def __init__(self, setup: Setup) -> None:
        self.columns = {f"followed_{reading}": pa.list_(pa.bool_()) for reading in _READINGS}
        self.columns |= {"score_loose": pa.float64(), "missed": pa.list_(pa.large_string())}
        self.notices: list[str] = []
        self.metrics = setup.metrics

    def score(self, batch: Sequence[tuple[Row, list[Row]]]) -> Iterator[Scored]:
        for item, responses in batch:
            checks = _checks(item)
            samples = [_sample(checks, row["answer"]) for row in responses]
            values = {"instructions": float(len(checks))}
            for reading in _READINGS:
                followed = [sample[f"followed_{reading}"] for sample in samples]
                values[f"prompt_{reading}"] = fmean(map(all, followed))
                values[reading] = fmean(map(sum, followed))
            yield Scored(samples, values)

    def close(self) -> None:
        """It holds nothing."""


def _sample(checks: list[_Instruction], answer: str | None) -> Row:
    text = answer or ""
    readings = [reading for reading in loose_readings(text) if reading.strip()]
    strict = [bool(text.strip()) and check(text) for _, check in checks]
    loose = [any(map(check, readings)) for _, check in checks]
    missed = [
        f"{words}, though followed loosely" if loosely else words
        for (words, _), strictly, loosely in zip(checks, strict, loose, strict=True)
        if not strictly
    ]
    outcome = "unparsed" if not text.strip() else "correct" if all(strict) else "wrong"
    return {
        "extracted": f"{sum(strict)} of {len(strict)} followed" if text.strip() else None,
        "score": float(all(strict)),
        "outcome": outcome,
        "rule": "unfinished-reasoning" if answer is None else "ifeval",
        "followed_strict": strict,
        "followed_loose": loose,
        "score_loose": float(all(loose)),
        "missed": missed,
    }


def _checks(item: Row) -> list[_Instruction]:
    fields, checks = json.loads(item["fields"]), []
    try:
        for name, given in zip(fields["instruction_id_list"], fields["kwargs"], strict=True):
            if name not in CHECKS:
                raise ValueError(f"there is no instruction '{name}'. {suggest(name, CHECKS)}")
            # The Hub's copy gives every instruction every argument, most of them as null.
            arguments = {k: v for k, v in given.items() if v is not None}
            check = partial(CHECKS[name], **arguments)
            check("")
            said = ", ".join(f"{k}={v!r}" for k, v in arguments.items())
            checks.append((f"{name} ({said})" if said else name, check))
        if not checks:
            raise ValueError("the list is empty")
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise EvalmakeError(
            f"item {item['id']}: ifeval needs the fields `instruction_id_list` and `kwargs`, with "
            f"an entry in each for every instruction: {error}"
        ) from None
    return list(checks)
