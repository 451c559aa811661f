"""From a config to the tokens and settings that an engine is sent."""

import json
import shutil
from pathlib import Path

import pytest
import yaml
from tokenizers import Tokenizer

from evalmake.api.arguments import describe
from evalmake.config.loading import load_config
from evalmake.errors import EvalmakeError
from evalmake.models.tokenizer import load_tokenizer
from evalmake.stages.render.renderer import Renderer
from evalmake.stages.render.settings import cell_settings
from evalmake.system.tables import read_table_rows
from evalmake.tasks.templated.items import prepare
from prepared import jsonl

pytestmark = pytest.mark.slow
BOS, EOS = 0, 1
EXAMPLES = [{"q": f"ex{n}", "a": str(n)} for n in range(4)]
SHOTS = {"n": 2, "data": "examples.jsonl", "order": "first"}


@pytest.fixture
def render(here, tiny):
    shutil.copytree(tiny / "a", "model")

    def rendered(rows=({"q": "Why?", "a": "so"},), model=None, **task):
        jsonl("examples.jsonl", EXAMPLES)
        basics = {"data": jsonl("rows.jsonl", rows), "target": "{{ a }}", "scorer": "exact"}
        basics |= {} if "messages" in task else {"prompt": "{{ q }}"}
        models = {"m": {"path": "model", "engine": "transformers"} | (model or {})}
        Path("c.yaml").write_text(yaml.safe_dump({"models": models, "tasks": {"t": basics | task}}))
        found = load_config([Path("c.yaml")]).experiment
        own, settings = found.models["m"], found.tasks["t"]
        files = {key: Path(source.file) for key, source in settings.sources().items()}
        shots = prepare(settings, files, 0, False, Path("items.parquet"), str).shots
        described, cell = describe(own, found)[0], cell_settings(found, own, settings)
        renderer = Renderer(described, load_tokenizer(described), cell, shots)
        rows = renderer.rows(list(read_table_rows(Path("items.parquet"))))
        return [row | {"tokens": row["tokens"].tolist()} for row in rows]

    return rendered


def text(rows):
    return rows[0]["prompt"].removeprefix("<s>")


def edit(name, **changes):
    file = Path("model", name)
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        ({"prefix": "P ", "instruction": " I"}, "P Why? I"),
        ({"fewshot": SHOTS}, "ex0 0\n\nex1 1\n\nWhy?"),
        ({"mode": "qa"}, "<|user|>Why?</s><|assistant|>"),
        ({"mode": "chat", "system": "S"}, "<|system|>S</s><|user|>Why?</s><|assistant|>"),
        (
            {"mode": "chat", "fewshot": SHOTS | {"n": 1, "format": "turns"}},
            "<|user|>ex0</s><|assistant|>0</s><|user|>Why?</s><|assistant|>",
        ),
        (
            {
                "messages": [
                    {"role": r, "content": "{{ q }}"} for r in ("user", "assistant", "user")
                ]
            },
            "<|user|>Why?</s><|assistant|>Why?</s><|user|>Why?</s><|assistant|>",
        ),
        (
            {
                "mode": "qa",
                "chat_template": "{{ messages[0].content }} {{ enable_thinking }}",
                "chat_template_args": {"enable_thinking": False},
            },
            "Why? False",
        ),
    ],
)
def test_prompts(render, task, expected):
    assert text(render(**task)) == expected


@pytest.mark.parametrize("task", [{}, {"mode": "chat"}, {"prompt": "<s>{{ q }}"}])
def test_there_is_one_bos(render, task):
    (row,) = render(**task)
    assert row["tokens"][0] == BOS and row["tokens"].count(BOS) == 1


def test_a_tokenizer_that_appends_eos_does_not_end_the_prompt(render):
    template = json.loads(Path("model/tokenizer.json").read_text())["post_processor"]
    template["single"].append({"SpecialToken": {"id": "</s>", "type_id": 0}})
    template["special_tokens"]["</s>"] = {"id": "</s>", "ids": [EOS], "tokens": ["</s>"]}
    edit("tokenizer.json", post_processor=template)
    assert EOS not in render()[0]["tokens"]


def test_a_template_sees_a_fixed_date(render):
    template = "\n{% if strftime_now is defined %}{{ 'On ' + strftime_now('%d %b %Y') }}{% endif %}"
    assert text(render(mode="qa", chat_template=template)) == "\nOn 26 Jul 2024"


def test_a_prompt_that_does_not_fit(render):
    rows, small = (
        [{"id": "long", "q": "<" + "~" * 100 + ">", "a": "x"}],
        {"options": {"max_model_len": 64}},
    )
    short = {"sampling": {"max_tokens": 8}}
    with pytest.raises(EvalmakeError, match=r"long.*truncate"):
        render(rows, small, **short)
    for side, kept, lost in (("left", ">", "<~"), ("right", "<~", "~>")):
        (row,) = render(rows, small, truncate=side, **short)
        assert kept in row["prompt"] and lost not in row["prompt"]
        assert row["prompt_truncated"] and row["length"] == 56 and row["tokens"][0] == BOS
    rows[0]["q"] = "~" * 44
    (row,) = render(rows, small, truncate="shots", fewshot=SHOTS | {"n": 4}, **short)
    assert 0 < row["prompt"].count("ex") < 4 and row["prompt"].endswith("\n\n" + "~" * 44)


def test_settings_are_resolved_and_the_models_own_count_only_on_request(render):
    edit("generation_config.json", eos_token_id=[1, 4], temperature=0.6, do_sample=True)
    (row,) = render()
    assert json.loads(row["decoding"]) == {"eos_ids": [1, 4], "max_tokens": 1024 - row["length"]}
    assert row["seed"] is None
    (row,) = render(sampling={"model_defaults": True})
    assert json.loads(row["decoding"])["temperature"] == 0.6
    (row,) = render(model={"sampling": {"max_tokens": 3}}, sampling={"max_tokens": 9})
    assert row["max_tokens"] == 3


def test_examples_never_hold_the_item_and_do_not_depend_on_order(render):
    prompts = [row["prompt"] for row in render(EXAMPLES, fewshot=3)]
    assert all(prompt.count(f"ex{n}") == 1 for prompt in prompts for n in range(4))
    assert [row["prompt"] for row in render(EXAMPLES[::-1], fewshot=3)] == prompts[::-1]


def test_repeated_rows_are_sampled_apart(render):
    rows = render([{"q": "same", "a": "x"}] * 2, sampling={"temperature": 1.0, "n": 2})
    assert len({row["key"] for row in rows}) == 4


def test_shuffled_choices_keep_their_target(render):
    rows = [{"q": str(n), "c": ["right", "x", "y", "z"], "a": 0} for n in range(40)]
    shown = {
        "prompt": "{{ q }}\n{{ choices | lettered }}",
        "choices": "{{ c }}",
        "scorer": "choice",
    }
    prompts = [row["prompt"] for row in render(rows, shuffle_choices=True, **shown)]
    targets = [item["targets"][0] for item in read_table_rows(Path("items.parquet"))]
    assert set(targets) == set("ABCD")
    assert all(
        f"{target}. right" in prompt for target, prompt in zip(targets, prompts, strict=True)
    )


def test_gpus_must_divide_the_heads(render):
    with pytest.raises(EvalmakeError, match=r"4 attention heads.*Use 1, 2, 4"):
        render(model={"engine": "vllm", "gpus": 3})


def test_a_repeated_id_is_refused_with_its_line(render):
    with pytest.raises(EvalmakeError, match=r"rows.jsonl, line 3.*earlier row has the id '7'"):
        render([{"id": name, "q": "Why?", "a": "so"} for name in (7, 8, "7")])


def likelihood_rows(render, prompt="Answer:", choices=("yes", "no"), options=None, **task):
    scorer = {"name": "likelihood"} | (options or {})
    asked = {} if "messages" in task else {"prompt": prompt}
    return render(choices=list(choices), target="A", scorer=scorer, **asked, **task)


def scored_text(row):
    return Tokenizer.from_file("model/tokenizer.json").decode(row["tokens"], False)


def test_a_choice_follows_one_space_whichever_side_brings_it(render):
    spaced = (" yes", " no")
    clean = [row["key"] for row in likelihood_rows(render)]
    for prompt, choices in (("Answer: ", ("yes", "no")), ("Answer:", spaced), ("Answer: ", spaced)):
        assert [row["key"] for row in likelihood_rows(render, prompt, choices)] == clean


BEGUN = [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": "It is"}]
OPENS_A_LINE = "{{ messages[0].content }}<|assistant|>{{ '\\n' }}"
WORKED = SHOTS | {"n": 1, "prompt": "{{ q }}:", "answer": "no"}


@pytest.mark.parametrize(
    ("task", "ending"),
    [
        ({}, "Answer: yes"),
        ({"prompt": "Answer:\n"}, "Answer:\nyes"),
        ({"prompt": "Answer:\n", "choices": [" yes", " no"]}, "Answer:\nyes"),
        ({"prompt": "Answer:\n", "choices": ["    yes", "no"]}, "Answer:\n    yes"),
        ({"prompt": "Answer:\n", "delimiter": "\n"}, "Answer:\nyes"),
        ({"prompt": "Answer ", "delimiter": "-> "}, "Answer -> yes"),
        ({"delimiter": "", "choices": [" yes", " no"]}, "Answer: yes"),
        ({"prompt": "Answer: ", "options": {"letters": True}}, "Answer: A"),
        ({"prompt": "So ", "continuation": " it is"}, "So yes it is"),
        ({"fewshot": WORKED | {"answer": " no"}}, "ex0: no\n\nAnswer: yes"),
        (
            {"prompt": "A:\n", "fewshot": WORKED | {"prompt": "{{ q }}:\n"}},
            "ex0:\nno\n\nA:\nyes",
        ),
        ({"mode": "chat", "prompt": "Answer: "}, "<|assistant|>yes"),
        ({"mode": "qa", "chat_template": OPENS_A_LINE, "choices": [" yes", " no"]}, "|>\nyes"),
        (
            {
                "messages": BEGUN,
                "chat_template": "{{ messages | map(attribute='content') | join }}",
            },
            "It is yes",
        ),
        ({"choices": [" yes", " no"], "options": {"keep_spaces": True}}, "Answer:  yes"),
    ],
)
def test_what_stands_between_a_prompt_and_a_choice(render, task, ending):
    assert scored_text(likelihood_rows(render, **task)[0]).endswith(ending)
