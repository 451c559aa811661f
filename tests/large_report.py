"""A run of 20 models with 45-character names on 12 tasks, scored in process by the real scorers.

The responses are made up here, so that the tests of the page know what it should say.
`python tests/large_report.py FOLDER` writes its page and figures, for a look at them.
"""

import json
import random
import sys
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

from evalmake.config.tasks import ItemSettings
from evalmake.scorers.registry import scorer_info
from evalmake.stages.collect.spec import Collected
from evalmake.stages.render.spec import Rendered
from evalmake.stages.report.cells import Evidence, Scored
from evalmake.stages.report.figures import write_figures
from evalmake.stages.report.findings import analyse
from evalmake.stages.report.page.document import report_page
from evalmake.stages.report.protocol import TaskProtocol, cell_protocol
from evalmake.stages.score.cell import score_cell
from evalmake.stages.score.run import scorer_of
from evalmake.stages.score.spec import ScorerSettings, Scoring, Verdicts
from evalmake.stages.steps import Input
from evalmake.store.responses import RESPONSES
from evalmake.system.layout import Layout
from evalmake.system.tables import write_rows
from evalmake.tasks.templated.items import prepare
from reported_run import outline_for

# They differ only in the middle.
MODELS = [
    f"Llama-3.1-8B-tulu3-lr{rate}e-6-mix{mix}-dpo-ep2-merged"
    for rate, mix in product("12345", "ABCD")
]
BASE, OTHER, BEST = MODELS[0], MODELS[1], MODELS[-1]
EXAMPLES = "".join(
    f"Q: A shop buys at {n} and sells at 9. Its profit?\nA: {9 - n}\n\n" for n in range(8)
)
HOSTILE = "</script><script>window.hit=1</script><img src=x onerror=window.hit=1>"
ARABIC = "\u202bالجواب هو القاهرة\u202c"
STEP = "Step {}: try the next case, and check it against the last one.\n"
LONG_CODE = "def add(a, b):\n" + "    # The sum of two numbers, and nothing else.\n" * 8
COLOURS = ["red", "a shade of green", "blue"]


def is_right(model, item, sample=0):
    """Later models are right more often, and some items are harder than others."""
    ease = random.Random(item).random() - 0.5
    return (
        random.Random(f"{model} {item} {sample}").random() < 0.2 + MODELS.index(model) / 35 + ease
    )


def sum_answer(model, item, sample=0):
    return {"response": f"The answer is {item if is_right(model, item, sample) else -1}."}


def gsm8k(model, item, sample):
    if model == OTHER and item % 50 < 29:
        return {"response": "Let me think about the", "finish_reason": "length"}
    lead = "The Profit is what is left. " if item in (7, 70) else ""
    return {"response": lead + sum_answer(model, item)["response"]}


def long_reasoning(model, item, sample):
    steps = [STEP.format(n) for n in range(800 if model in (BASE, OTHER) else 3)]
    steps[len(steps) // 2] += "A haystack's needle.\n" if item == 1 else ""
    return {"response": f"<think>{''.join(steps)}</think>\n\nThe answer is {item}."}


def two_scorers(model, item, sample):
    return {"response": f"It is {item}." if item % 4 else f"#### {item}"}


def humaneval(model, item, sample):
    return {"response": f"```python\n{LONG_CODE}    return a {'-+'[is_right(model, item)]} b\n```"}


def ifeval(model, item, sample):
    return {"response": ["Well, then\nA tale", "A tale of tea", "A tale, with tea"][item % 3]}


def awkward(model, item, sample):
    texts = [HOSTILE + "\x1b[2J", "One\r\ntwo `ticks`\r\nthree", ARABIC, ""]
    return {"response": texts[item]} if item < len(texts) else sum_answer(model, item)


def likelihood(model, item, sample):
    """The long choice is the right one. It is likeliest only by the character."""
    return {"logprob": [-2.0, -3.0 if is_right(model, item) else -40.0, -4.0][sample]}


@dataclass
class Task:
    items: int
    answer: object = sum_answer  # takes a model, an item and a sample
    scorers: dict = field(default_factory=lambda: {"number": {}})
    requests: int = 1  # of each item
    settings: dict = field(default_factory=dict)
    fields: dict = field(default_factory=dict)


TASKS = {
    "gsm8k": Task(200, gsm8k),
    "aime_2025": Task(20, requests=8),
    "long_reasoning": Task(6, long_reasoning),
    "two_scorers": Task(20, two_scorers, {"number": {}, "regex": {"pattern": "#### (\\d+)"}}),
    "humaneval": Task(8, humaneval, {"code": {}}, settings={"target": "assert add(2, 3) == 5"}),
    "ifeval": Task(
        9,
        ifeval,
        {"ifeval": {}},
        fields={
            "instruction_id_list": ["punctuation:no_comma", "keywords:existence"],
            "kwargs": [{}, {"keywords": ["tale"]}],
        },
    ),
    "judged": Task(10, scorers={"judge": {}}),
    "mmlu": Task(
        40,
        likelihood,
        {"likelihood": {}},
        3,
        {"choices": "{{ colours }}", "target": "B", "group_by": "topic"},
        {"colours": COLOURS},
    ),
    "awkward_text": Task(12, awkward),
    "arc_challenge": Task(30, settings={"group_by": "topic"}),
    "winogrande": Task(24),
    "truthfulqa_gen": Task(16, requests=2),
}
SHOWN = {"two_scorers": ["regex:accuracy"], "mmlu": ["accuracy_norm"]}


def large_findings(folder, tasks=TASKS, models=MODELS, **report):
    """Score every cell under `folder`, and return the report's findings."""
    layout, found = Layout(folder / "results"), Evidence()
    for name, task in tasks.items():
        data, items = folder / f"{name}.jsonl", layout.table("prepare", name)
        items.parent.mkdir(parents=True, exist_ok=True)
        rows = (
            {"id": f"q{n}", "answer": n, "topic": f"high_school_subject_{n % 4}"} | task.fields
            for n in range(task.items)
        )
        data.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
        settings = {"data": str(data), "prompt": "{{ id }}?", "target": "{{ answer }}"}
        prepared = prepare(
            ItemSettings(**settings | task.settings), {"data": data}, 0, False, items, str
        )
        found.scored += (
            _cell(layout, model, name, task, items, prepared.types) for model in models
        )
    outline = outline_for(dict.fromkeys(models), tasks, **report or {"metrics": SHOWN})
    return analyse(layout, outline, found)


def _cell(layout, model, name, task, items, types):
    responses = items.with_name("responses.parquet")
    kind = scorer_info(next(iter(task.scorers))).kind
    examples = EXAMPLES * 2 if name == "gsm8k" else ""
    rows = [
        {"id": f"q{item}", "sample": sample, "prompt": f"{examples}Q: What is {item} plus 0?\nA:"}
        | ({"finish_reason": "stop"} if kind == "generate" else {})
        | task.answer(model, item, sample)
        for item, sample in product(range(task.items), range(task.requests))
    ]
    write_rows(responses, RESPONSES, rows)
    n = task.requests if kind == "generate" else 1
    scorers = [ScorerSettings(title, title, options) for title, options in task.scorers.items()]
    verdicts = {"judge": _verdicts(items.parent, rows)} if "judge" in task.scorers else {}
    scorer = scorer_of(Scoring(scorers, ("<think>", "</think>")), n, {}, None, verdicts)
    samples, values = layout.samples(model, name), layout.table("score", model, name)
    scores = score_cell(scorer, items, types, responses, samples, values)
    mode = "completion" if (model, name) == (BASE, "gsm8k") else "chat"
    parts, decoding = {"weights": model, "dtype": "bfloat16"}, {"max_tokens": 512}
    rendered = Rendered(len(rows), "", model, parts, n, 0, "", kind, 4096, mode, decoding, False)
    collected = Collected(n, "", rendered, [{"engine": "vllm 0.35.0", "device": "cpu"}])
    stated = TaskProtocol(16 if examples else 0, [{"name": title} for title in task.scorers])
    protocol = cell_protocol(model, name, stated, collected, {})
    return Scored(model, name, values, samples, scores, collected, protocol)


def _verdicts(folder, rows):
    replies = {
        True: "The sum is off by a long way.\nVerdict: no",
        False: "It adds up.\nVerdict: yes",
    }
    rulings = (
        {"id": f"{row['id']}#0", "prompt": "", "response": replies["-1" in row["response"]]}
        for row in rows
    )
    write_rows(folder / "verdicts.parquet", RESPONSES, rulings)
    return Verdicts(Input((), folder / "verdicts.json", ""), ("<think>", "</think>"))


def write_page(findings, name, **settings):
    """Write the page with other `report` settings, and return its address."""
    path = findings.layout.results / name
    page = report_page(replace(findings, outline=replace(findings.outline, **settings)))
    path.write_text(page, encoding="utf-8")
    return path.as_uri()


if __name__ == "__main__":
    made = large_findings(Path(sys.argv[1]).resolve())
    write_figures(made)
    print(write_page(made, "report.html"))
