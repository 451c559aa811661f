"""Reasoning tags and turn ends are found from the template and tokenizer, with no setting."""

import json
import shutil
from dataclasses import replace

import pytest

from evalmake.engines.transcript import Transcript
from evalmake.errors import EvalmakeError
from evalmake.models.tokenizer import load_tokenizer
from evalmake.scorers.answers.reasoning import after_reasoning
from evalmake.stages.render.renderer import Renderer
from evalmake.stages.render.settings import CellSettings
from evalmake.store.requests import Request, parse_decoding
from evalmake.tasks.lm_eval.generation import sampling_of
from evalmake.tasks.lm_eval.requests import form_name, placeholder
from project import sums, sums_task
from zoo import chat_styles as styles
from zoo.asking import item, resolved

pytestmark = pytest.mark.slow

THINKING = {"enable_thinking": True}
FINAL = "<|channel|>final<|message|>"
# Its tags are plain text, each of several tokens, and of no known model.
HOME_MADE = replace(
    styles.CHATML,
    turn=r"{{ '<|im_start|>' ~ m.role ~ '\n' }}"
    "{{ '<plan>' ~ m.thinking ~ '</plan>' if m.thinking }}"
    r"{{ m.content ~ '<|im_end|>\n' }}",
)
ENDLESS_PHI = replace(styles.PHI, more_eos=(), special=("<|end|>",))
CHOICE = {"type": "loglikelihood", "continuation": "A"}


def generating(*stop):
    return {
        "type": "generate_until",
        "sampling": sampling_of("t", {"until": [*stop], "max_gen_toks": 4}),
    }


@pytest.fixture
def rendered(here, checkpoint):
    """A function from a style and settings to the tokenizer, renderer and rows of one question."""

    def render(style, question="Why?", columns=(), **settings):
        folder = shutil.copytree(checkpoint("olmo2"), here / "model", dirs_exist_ok=True)
        (folder / "generation_config.json").write_text(json.dumps(style.write(folder)))
        model = resolved(folder, "transformers")
        tokenizer = load_tokenizer(model)
        renderer = Renderer(model, tokenizer, CellSettings(**{"mode": "chat"} | settings), [])
        return tokenizer, renderer, list(renderer.rows([item(question) | dict(columns)]))

    return render


def graded(tokenizer, renderer, rows, said):
    """Return what would be graded if the model said this, one token at a time."""
    (row,) = rows
    request = Request("key", row["tokens"].tolist(), parse_decoding(row["decoding"]))
    transcript = Transcript(request, tokenizer)
    any(transcript.extend([id_]) for id_ in tokenizer.encode(said, add_special_tokens=False))
    tags = renderer.chat_format.tags or ()
    answer = after_reasoning(transcript.result().text, *tags, prompt=row["prompt"])
    return answer and answer.strip()


@pytest.mark.parametrize("stop", [None, ["Q:"]])
@pytest.mark.parametrize(
    ("style", "arguments", "opening", "closing", "end"),
    [
        (styles.QWEN3, {}, "<think>\n", "\n</think>\n\n", "<|im_end|>"),
        (styles.QWEN3_5, {}, "", "\n</think>\n\n", "<|im_end|>"),
        (styles.R1, {}, "", "\n</think>\n\n", styles.R1.eos),
        (styles.GEMMA4, THINKING, "<|channel>thought\n", "\n<channel|>", "<turn|>"),
        (styles.SEED, {}, "<seed:think>", "</seed:think>", "<seed:eos>"),
        (HOME_MADE, {}, "<plan>", "</plan>", "<|im_end|>"),
        (
            styles.HARMONY,
            {},
            "<|channel|>analysis<|message|>",
            f"<|end|><|start|>assistant{FINAL}",
            "<|return|>",
        ),
    ],
)
def test_only_the_answer_is_graded(rendered, style, arguments, opening, closing, end, stop):
    cell = rendered(style, chat_template_args=arguments, sampling={"stop": stop})
    thoughts = f"{opening}Q: is it 14?"
    assert graded(*cell, f"{thoughts}{closing}15{end}16") == "15"
    assert graded(*cell, thoughts) is None


@pytest.mark.parametrize(
    ("style", "end"),
    [
        (
            replace(styles.CHATML, eos="<|endoftext|>", more_eos=(), special=("<|im_end|>",)),
            "<|im_end|>",
        ),
        (replace(styles.CHATML, eos="</s>", more_eos=(), special=()), "<|im_end|>"),
        (replace(styles.GEMMA3, more_eos=(), special=("<end_of_turn>",)), "<end_of_turn>"),
        (ENDLESS_PHI, "<|end|>"),
    ],
)
def test_a_turn_that_ends_in_no_eos_ends_the_answer_in_a_chat_alone(rendered, style, end):
    assert graded(*rendered(style), f"15{end}\nAnd 16?") == "15"
    assert graded(*rendered(style, mode="completion"), f"15{end}\nAnd 16?").endswith("16?")


@pytest.mark.parametrize(
    "style", [styles.LLAMA3, styles.CHATML, styles.GEMMA3, styles.MISTRAL, styles.PHI, styles.TULU]
)
def test_a_model_that_does_not_reason_keeps_its_plain_requests(rendered, style):
    tokenizer, renderer, _ = rendered(style)
    found = renderer.decoding
    assert set(tokenizer.convert_ids_to_tokens(found.eos_ids)) == {style.eos, *style.more_eos}
    assert not (found.stop or found.keep_special_tokens or found.reasoning_tags)


@pytest.mark.parametrize(
    ("style", "arguments", "ending"),
    [
        (styles.R1, {}, "<｜Assistant｜><think>\n\n</think>\n\n"),
        (styles.QWEN3_5, {}, "assistant\n<think>\n\n</think>\n\n"),
        (styles.QWEN3, {}, "assistant\n<think>\n\n</think>\n\n"),
        (styles.QWEN3, {"enable_thinking": False}, "assistant\n<think>\n\n</think>\n\n"),
        (styles.GEMMA4, {}, "model\n<|channel>thought\n<channel|>"),
        (styles.HARMONY, {}, f"<|start|>assistant{FINAL}"),
        (styles.CHATML, {}, "<|im_start|>assistant\n"),
    ],
)
def test_choices_are_scored_outside_the_reasoning(rendered, style, arguments, ending):
    tokenizer, _, rows = rendered(style, kind="likelihood", chat_template_args=arguments)
    tokens, start = rows[0]["tokens"].tolist(), parse_decoding(rows[0]["decoding"]).start
    assert tokenizer.decode(tokens[:start]).endswith(ending.rstrip())
    assert tokenizer.decode(tokens).endswith(f"{ending}A")


def test_reasoning_that_the_task_itself_leaves_open_is_refused(rendered):
    begun = [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": "<think>So:"}]
    with pytest.raises(EvalmakeError, match=r"inside open reasoning. Put </think>.*`reasoning`"):
        rendered(styles.R1, begun, kind="likelihood")


@pytest.mark.parametrize(
    ("style", "arguments", "ask", "doubt"),
    [
        (styles.HARMONY, {}, CHOICE, "where the model would begin to reason"),
        (styles.QWEN3, {}, CHOICE, "where the model would begin to reason"),
        (styles.QWEN3, {"enable_thinking": False}, CHOICE, None),
        (styles.LLAMA3, {}, CHOICE, None),
        (ENDLESS_PHI, {}, generating(), "its turn ends with '<|end|>'"),
        (ENDLESS_PHI, {}, generating("<|end|>"), None),
        (styles.PHI, {}, generating(), None),
    ],
)
def test_where_lm_evals_protocol_suits_a_model_badly_that_is_said(
    rendered, style, arguments, ask, doubt
):
    asks = [ask | {"text": placeholder([{"role": "user", "content": "Why?"}])}]
    columns = {"for_requests": json.dumps({form_name(True, None): asks})}
    settings = {"source": {"name": "lm_eval"}, "chat_template_args": arguments}
    found = rendered(style, columns=columns, **settings)[1].doubts.found
    assert [doubt in each for each in found] == ([True] if doubt else [])


def test_a_template_that_reads_only_lists_of_parts_is_given_those(rendered):
    style = replace(styles.CHATML, turn="{% for part in m.content %}{{ part.text }}{% endfor %}")
    assert rendered(style)[2][0]["prompt"] == "Why?<|im_start|>assistant\n"


def test_the_plan_shows_what_was_found(project, checkpoint):
    project.write_rows("sums.jsonl", sums(1))
    project.config["models"]["m"] = {"path": str(checkpoint("gpt-oss")), "engine": "transformers"}
    project.config["tasks"]["sums"] = sums_task(mode="chat")
    shown = project.evalmake("plan", "--configfile", "config.yaml", "--prompt").stdout
    assert f"Reasoning lies between '<|channel|>analysis<|message|>' and '{FINAL}'" in shown
    assert "A turn ends with '<|return|>'" in shown
