"""What a reader should know before trusting a score, in plain words."""

from collections.abc import Iterator
from dataclasses import dataclass

from evalmake.errors import some, suggest
from evalmake.stages.collect.answering_models import answering_model_notes
from evalmake.stages.report.analysis.ablations import idle_variant_notes
from evalmake.stages.report.analysis.selection import selection_notes
from evalmake.stages.report.cells import Scored
from evalmake.stages.report.deleted import deleted_notes
from evalmake.stages.report.findings import Findings
from evalmake.stages.report.outline import Outline
from evalmake.stages.report.paper.ablations import ranking_notes
from evalmake.stages.report.paper.footnotes import unlike_protocols
from evalmake.stages.report.seeds import fewer_seeds_notes, identical_weights_notes, same_seed_notes

_COUNTED = {
    "truncated": (
        "Cut-off responses",
        "hit the token limit. Raise `sampling.max_tokens`, which keeps what is stored",
    ),
    "unparsed": ("Unparsed answers", "gave no answer that could be read, and score 0"),
    "grader_failed": ("Grader failures", "could not be graded, and score 0"),
    "refused": ("Refused answers", "were filtered or refused by the server, and score 0"),
    "empty": ("Empty responses", "are empty"),
    "retried": ("Retried responses", "were empty at first, and were generated again"),
    "prompts_truncated": ("Shortened prompts", "had their prompt cut to fit the context"),
}
OTHER = "Other notes"
_MIXED = "Mixed engines or hardware"


@dataclass(frozen=True, slots=True)
class Note:
    topic: str
    model: str | None  # None if it is about a whole task
    task: str | None  # None if it is about the whole run
    text: str
    count: str = ""  # the name of the cell's count that it states, such as `bleu:unparsed`

    @property
    def about(self) -> str:
        return " on ".join(name for name in (self.model, self.task) if name)


def warnings(findings: Findings) -> list[Note]:
    outline = findings.outline
    of_run = {
        "Skipped checkpoints": outline.skipped,
        "Deleted checkpoints": deleted_notes(findings),
        "Identical weights": identical_weights_notes(outline, findings.scored),
        "Other models answered": answering_model_notes(
            (c.model, c.collected) for c in findings.scored
        ),
        "Steps with fewer seeds": fewer_seeds_notes(outline),
        "Unlike runs in a group": same_seed_notes(outline),
        "Checkpoints without a step": _unplaced_notes(outline),
        "Selection": selection_notes(findings.selections),
    }
    notes = [Note(topic, None, None, text) for topic, texts in of_run.items() for text in texts]
    notes += (
        Note(topic, c.model, c.task, *said)
        for c in findings.scored
        for topic, *said in _cell_notes(c)
    )
    notes += (
        Note("Other sample counts", row, task, f"its number of samples gives no {metric.name}")
        for task, metric in findings.columns
        for row in outline.rows
        if {"@", "^"} & set(metric.name)
        and (row, task) in findings.counts
        and (row, task, metric.name) not in findings.scores
    )
    for task in findings.outline.tasks:
        notes += (Note(topic, None, task, text) for topic, text in _task_notes(findings, task))
    of_variants = {
        "Rankings that change": ranking_notes(findings),
        "Variants": idle_variant_notes(outline, findings.scored),
    }
    notes += (Note(topic, None, *each) for topic, own in of_variants.items() for each in own)
    return notes + [Note(topic, None, task, text) for topic, task, text in findings.notes]


def _unplaced_notes(outline: Outline) -> Iterator[str]:
    if rows := [row for row, (_, step) in outline.training_steps().items() if step is None]:
        yield (
            f"{some(rows, 10)}: not on the training curves, for lack of one step number in the "
            "name or in trainer_state.json. summary.csv has the scores"
        )


def _cell_notes(cell: Scored) -> Iterator[tuple[str, ...]]:
    counts, collected = cell.counts, cell.collected
    for name, count in counts.items():
        scorer, _, kind = name.rpartition(":")
        if count and kind in _COUNTED:
            topic, meaning = _COUNTED[kind]
            by = f" (scorer {scorer})" if scorer else ""
            yield topic, f"{count:,} of {counts['samples']:,} samples {meaning}{by}", name
    if collected.parts.get("weights") == "dummy":
        yield (
            "Random weights",
            "the weights are random (`dummy_weights`), so the scores mean nothing",
        )
    if cell.unverified:
        text = "it is unverified: a server answered, and its weights could not be checked"
        yield "Unverified servers", text
    rendered = collected.rendered
    is_raw_text = rendered and (rendered.mode, rendered.kind) == ("completion", "generate")
    if rendered and is_raw_text and rendered.has_chat_template:
        text = "the model has a chat template, but was given raw text (`mode: completion`)"
        yield "Chat template not used", text
    makers = collected.made_by
    for name in ("engine", "device", "gpus"):
        if len(kinds := sorted({str(maker.get(name)) for maker in makers})) > 1:
            yield _MIXED, f"its responses were not all made alike ({name}: {', '.join(kinds)})"
    doubts = rendered.doubts if rendered else []
    for notice in (*doubts, *collected.notices, *cell.scored.notices):
        yield OTHER, notice


def _task_notes(findings: Findings, task: str) -> Iterator[tuple[str, str]]:
    cells = [cell for cell in findings.scored if cell.task == task]
    for notice in findings.doubts.get(task, []):
        yield OTHER, notice
    if differences := unlike_protocols(findings, task):
        yield "Unlike protocols", f"its rows differ in {differences}"
    engines = {tuple(cell.engines) for cell in cells if cell.engines and not cell.unverified}
    if len(engines) > 1:
        names = ", ".join(sorted({name for own in engines for name in own}))
        yield _MIXED, f"the models were run by different engines or versions ({names})"
    known = {metric for _, own, metric in findings.scores if own == task}
    for name in findings.outline.metrics.get(task, []):
        if known and name not in known:
            yield (
                OTHER,
                f"`report.metrics` names no metric '{name}'. {suggest(name, known)}",
            )
