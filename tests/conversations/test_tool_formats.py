"""Model-written answers in each family's format, and what is read from them."""

from types import SimpleNamespace
from typing import get_args

import pytest

import tool_model
from evalmake.config.models import ToolFormat
from evalmake.stages.generate.conversations.voice import MalformedCall, Voice
from evalmake.store.requests import Generation
from evalmake.tasks.conversation import tool_formats
from evalmake.tasks.conversation.messages import call_text, calls_of
from evalmake.tasks.conversation.script import Style
from evalmake.tasks.conversation.tools import as_tools

pytestmark = pytest.mark.slow

TOOLS = as_tools({"name": "f", "parameters": {"properties": {"n": {"type": "integer"}}}})
HERMES = '<tool_call>\n{"name": "f", "arguments": {"n": 1}}\n</tool_call>'
THINKS = "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant"
ONE, TWO = ["f(n=1)"], ["f(n=1)", "f(n=1)"]
READ = [
    ("hermes", f"Let me see.\n{HERMES}\n{HERMES}", "Let me see.", TWO),
    ("hermes", f"<think>Maybe {HERMES}</think>\n\nNo.", "No.", []),
    ("hermes", f"<think>Hm.</think>\n\n{HERMES}", "", ONE),
    ("hermes", HERMES.replace("1", '"1"'), "", ['f(n="1")']),
    ("hermes", '<tool_call>{"name": "f", "arguments": "{\\"n\\": 1}"}</tool_call>', "", ONE),
    ("hermes", '<tool_call>{"name": "f"}</tool_call>', "", ["f()"]),
    (
        "qwen3_coder",
        "<tool_call>\n<function=f>\n<parameter=n>\n1\n</parameter>\n</function>\n</tool_call>",
        "",
        ONE,
    ),
    ("llama3", '{"name": "f", "parameters": {"n": 1}}', "", ONE),
    ("llama3", '<|python_tag|>{"type": "function", "name": "f", "parameters": {"n": 1}}', "", ONE),
    ("llama3", 'As JSON: {"name": "Ann"}', 'As JSON: {"name": "Ann"}', []),
    ("mistral", '[TOOL_CALLS] [{"name": "f", "arguments": {"n": 1}, "id": "x"}]', "", ONE),
    ("mistral", 'Yes.[TOOL_CALLS]f[ARGS]{"n": 1}[TOOL_CALLS]f[ARGS]{"n": 1}', "Yes.", TWO),
    (
        "harmony",
        THINKS + '<|channel|>commentary to=functions.f <|constrain|>json<|message|>{"n": 1}',
        "",
        ONE,
    ),
    ("harmony", THINKS + ' to=functions.f<|channel|>commentary json<|message|>{"n": 1}', "", ONE),
    ("harmony", THINKS + "<|channel|>final<|message|>Four.", "Four.", []),
    ("gemma4", '<|tool_call>call:f{n:1,s:<|"|>a:b<|"|>}<tool_call|>', "", ['f(n=1, s="a:b")']),
    ("pythonic", "[f(n=1), f(n=1)]", "", TWO),
    ("pythonic", "[1] is a list.", "[1] is a list.", []),
    (tool_formats.OWN, "So: <call>f</call>", "So:", ["f()"]),
]
MALFORMED = [
    ("hermes", '<tool_call>{"name": "f", "arguments": {"n": }}</tool_call>'),
    ("hermes", '<tool_call>{"name": "f", "arguments": [1]}</tool_call>'),
    ("hermes", '<tool_call>{"name": "f", "parameters": {"n": 1}}</tool_call>'),
    ("hermes", '<tool_call>{"name": "f", "arguments": {"n": NaN}}</tool_call>'),
    ("hermes", '<tool_call>{"name": "f", "arguments": {"n": "\\ud800"}}</tool_call>'),
    ("hermes", "<tool_call>7</tool_call>"),
    ("hermes", "<tool_call>"),
    ("qwen3_coder", "<tool_call>f</tool_call>"),
    ("llama3", "<|python_tag|>print(1)"),
    ("mistral", "[TOOL_CALLS] f"),
    ("pythonic", "[f(n=len('code'))]"),
]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    from transformers import AutoTokenizer

    tool_model.write_tokenizer(folder := tmp_path_factory.mktemp("tokenizer"))
    tokenizer = AutoTokenizer.from_pretrained(folder)
    call = {"open": "<call>", "close": "</call>", "transform": {"function": {"name": "{content}"}}}
    fields = {"content": {}, "tool_calls": call | {"repeats": True}}
    tokenizer.response_template = {"start_anchor": "<|assistant|>", "fields": fields}

    def read(name, text):
        plain = {"mode": "chat", "chat_template": None, "chat_template_args": {}}
        style = Style(**plain, reasoning_tags=("<think>", "</think>"), tool_format=name)
        voice = Voice(SimpleNamespace(served=False, identity=""), tokenizer, style, "")
        return voice.read("<|assistant|>", Generation("", text, [], "stop"), TOOLS, 2)

    return read


@pytest.mark.parametrize(("name", "text", "content", "calls"), READ)
def test_calls_are_read(read, name, text, content, calls):
    message = read(name, text)
    assert (message["content"], list(map(call_text, calls_of([message])))) == (content, calls)
    ids = [call["id"] for call in message.get("tool_calls", [])]
    assert ids == ["call00003", "call00004"][: len(calls)]


@pytest.mark.parametrize(("name", "text"), MALFORMED)
def test_a_call_that_cannot_be_read_is_malformed(read, name, text):
    with pytest.raises(MalformedCall):
        read(name, text)


def test_the_config_takes_each_format_and_each_has_a_case():
    names = set(get_args(ToolFormat)) - {tool_formats.AUTO}
    assert names == tool_formats.FIELDS.keys() == {name for name, *_ in READ} - {tool_formats.OWN}


@pytest.mark.parametrize(
    ("template", "name"),
    [
        (tool_model.TEMPLATE, "hermes"),
        (
            "<tool_call><function={{ name }}><parameter={{ key }}>{{ arguments[key] }}",
            "qwen3_coder",
        ),
        ('to={{ "functions." + name }}<|channel|>commentary<|message|>{}<|call|>', "harmony"),
        ("<tool_call>{{ name }}<arg_key>{{ arguments | first }}", None),
        ("{{ messages }}", None),
    ],
)
def test_a_template_shows_its_format_or_none_is_guessed(template, name):
    assert tool_formats.format_of(template) == name
