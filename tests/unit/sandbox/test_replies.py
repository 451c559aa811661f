"""Code in model-written chat replies, found and then run in real bubblewrap."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from evalmake.config.library import BUILT_IN
from evalmake.scorers.code.scorer import CodeScorer
from evalmake.scorers.scorer import Setup
from needs import need
from scored_cells import scored_cell

GOOD = "def add(a, b):\n    return a + b\n"
BAD = "def add(a, b):\n    return a - b\n"
USES = "def add(a, b):\n    return plus(a, b)\n"
PLUS, MINUS = GOOD.replace("add", "plus"), BAD.replace("add", "plus")
FUTURE = "from __future__ import annotations\n"
ROW = {
    "question": "Add.",
    "prompt": 'def add(a, b):\n    """Add them."""\n',
    "test": "def check(f):\n    assert f(1, 2) == 3",
    "entry_point": "add",
    "test_setup_code": "",
    "test_list": ["assert add(1, 2) == 3"],
}


def blocks(*codes):
    return "".join(f"Here's a part:\n```python\n{code.rstrip()}\n```\n" for code in codes)


def indented(text, by):
    return "".join(by + line for line in text.splitlines(keepends=True))


RIGHT = [
    # Fences
    *(f"```{tag}\n{GOOD}```" for tag in ("", "py", "Python3", " python", "{.python}", "text")),
    f"~~~python\n{GOOD}~~~\nDone.",
    f'````python\n{GOOD}NOTE = """\n```\n"""\n````',
    f"````markdown\nSo:\n```python\n{GOOD}```\n````",
    f"Sure:\n```python\n{GOOD}",
    f"```python\n{GOOD}``` That's it.\n",
    f"```python\n{GOOD}```python\nprint(add(1))\n```",
    f"```{GOOD}```",
    "```python def add(a, b): return a + b```",
    f"**Code:** ```python\n{GOOD.rstrip()}```\nThat is all",
    "- First:\n  - Then:\n" + indented(f"```python\n{GOOD}```\n", "    "),
    "So:\n\n" + indented(f"```python\n{GOOD}```\n", "        "),
    f"1. Write:\n   ```python\n{GOOD}   ```\n",
    indented(blocks(GOOD), "> "),
    f"<answer>\n```python\n{GOOD}```\n</answer>",
    blocks(GOOD).replace("\n", "\r\n"),
    blocks(GOOD.replace("    ", "\t")),
    blocks(
        'def add(a, b):\n    """Use:\n    ```\n    add(1, 2)\n    ```\n    """\n    return a + b'
    ),
    f"```bash\npip install x\n```\n{blocks(GOOD)}```\n3\n```\n```js\nreturn 0\n```",
    f"{GOOD}```\nUse:\n```python\nadd(1)\n```",
    # No fence
    GOOD,
    f" {GOOD}",
    f" import operator\n\n{GOOD.replace('a + b', 'operator.add(a, b)')}",
    f"It's easy.\n{GOOD}It adds them. Don't worry.",
    f"Solution\n\n{GOOD}\nThat is all\nComplexity: O(1)",
    f"A helper:\n\n{PLUS}\nAnd then:\n\n{USES}\n- It's short.",
    f"Like so:\n\n{indented(GOOD, '    ')}\nDone.",
    f"[BEGIN]\n{GOOD}[DONE]",
    f"[PYTHON]\n{GOOD}[/PYTHON]",
    f"<code>{GOOD.rstrip()}</code>",
    f"Here it is: {GOOD}",
    "`add = lambda a, b: a + b`",
    'Here:\ndef add(\n    a, b\n):\n    """\nIt adds them.\n"""\n    return a + b\nBye now.',
    f"{GOOD}\nTry it:\n```python\nprint(add(1))\n```",
    # Helpers, imports and constants
    blocks(PLUS, USES),
    blocks(USES, PLUS),
    blocks("from operator import add as plus", USES),
    blocks("from operator import *", "def add(a, b):\n    return sub(a, neg(b))"),
    blocks(f"@cache\n{GOOD}", "from functools import cache"),
    blocks(f"@same\n{GOOD}", "def same(f):\n    return f"),
    blocks("ZERO = 0", GOOD.replace("b\n", "b + ZERO\n")),
    blocks("import math", "ONE = math.floor(1.5)", GOOD.replace("b\n", "b * ONE\n")),
    blocks("import math", "T = {}\nT[1] = math.floor(1.5)", GOOD.replace("a +", "T[a] +")),
    blocks("T = []\ndef fill():\n    T.append(3)\ndef add(a, b):\n    return T[0]\nfill()"),
    blocks("class Sum:\n    def of(self, a, b):\n        return a + b", "add = Sum().of"),
    blocks(PLUS, "add = plus", "print(add(1))"),
    blocks(FUTURE + "def add(a: Any, b: Any):\n    return a + b"),
    blocks(PLUS, FUTURE + USES),
    blocks(FUTURE, "def add(a: Any, b: Any):\n    return a + b"),
    FUTURE + GOOD,
    blocks(f"{FUTURE}import dataclasses\n@dataclasses.dataclass\nclass P:\n    x: int\n{GOOD}"),
    # Tests and usage
    blocks(GOOD, "assert add(1, 1) == 3"),
    blocks(GOOD, ">>> add(1, 2)\n3"),
    blocks(GOOD + ">>> add(1, 2)\n3"),
    blocks(GOOD, "from solution import add\ndef test_add():\n    assert add(1, 2) == 3"),
    blocks(GOOD, "import nothing\nclass TestAdd(nothing.TestCase):\n    x = add(1, 2)"),
    blocks(GOOD + "n = int(input())\nresult = add(n, 1)\nprint(result)"),
    blocks(f"import unittest\n{GOOD}class T(unittest.TestCase):\n    x = 1\nunittest.main()"),
    blocks(GOOD + "def main():\n    print(add(input(), 1))\nmain()"),
    blocks("def add(a, b):\n    return sum([a, b])", "sum = add(1, 2)\na = int(input())"),
    blocks("N = 0\n" + GOOD.replace("b\n", "b + N\n"), "N = 5\nprint(add(N, N))"),
    f"```python\n{GOOD}\nprint(add(1,",
    # Attempts
    blocks(BAD, GOOD),
    blocks(f"import nothing\n{BAD}assert add(1, 2) == 3", GOOD),
    blocks("def add(a, b)\n    return a +", GOOD),
    blocks(MINUS + USES, PLUS),
    blocks(PLUS + BAD, USES),
    blocks(GOOD, "def add(a, b):\n    ..."),
    blocks(GOOD, "    return a - b"),
]
BODIES = [
    "    return a + b",
    " return a + b",
    "return a + b",
    "c = a + b\n    if c:\n        return c\n    return 0",
    "    return a + b\n```\nThat is all.",
    "    return a + b\n\nThis adds them.",
    f"    return plus(a, b)\n\n{PLUS}",
    '    """Use:\n```\nadd(1, 2)\n```\n"""\n    return a + b',
    "The body:\n\n    return a + b\n",
    *(blocks(f"{by}c = a + b\n{by}return c") for by in ("", "  ", "    ", "\t")),
    blocks("import operator", "return operator.add(a, b)", "print(add(1))"),
    blocks(f"    return plus(a, b)\n\n{PLUS}"),
    blocks("    return a - b", "    return a + b"),
    blocks("    def check(x):\n        return x\n    return check(a + b)"),
]
WRONG = [
    blocks(GOOD, BAD),
    blocks(PLUS + USES, MINUS),
    blocks(USES),
    blocks(PLUS),
    blocks(BAD + "import sys\nsys.exit(0)"),
    blocks(BAD, "def check(f):\n    print(f)"),
    blocks("def add(a, b)\n    return a + b"),
    blocks("def add(a, b):\n    return a + b\n    this isn't Python"),
    "```python\ndef add(a, b):\n    return (a +",
    f"Easy:\n{BAD}That is all",
]
NO_CODE = ["", "I can't do that.", "Sorry", "Sorry.\n```text\nno\n```", "```c\nreturn a + b;\n```"]


@pytest.fixture(autouse=True)
def bubblewrap():
    need(shutil.which("bwrap"), "bubblewrap")


def options_of(task):
    return {"program": yaml.safe_load((BUILT_IN / f"{task}.yaml").read_text())["scorer"]["program"]}


@pytest.mark.parametrize(("task", "right"), [("humaneval", RIGHT + BODIES), ("mbpp", RIGHT)])
def test_replies(tmp_path, task, right):
    expected = dict.fromkeys(right, "correct") | dict.fromkeys(WRONG, "wrong")
    expected |= dict.fromkeys(NO_CODE, "unparsed")
    cell = scored_cell(tmp_path, [ROW | {"responses": [*expected]}], "code", options_of(task))
    missed = [s for s in cell.samples if s["outcome"] != expected[s["response"]]]
    assert not missed, "\n".join(repr((s["response"], s["extracted"], s["error"])) for s in missed)


def test_the_code_cases_of_the_second_answer_file(tmp_path):
    lines = (Path(__file__).parents[1] / "answers/answers-2.jsonl").read_text().splitlines()
    cases = [case for case in map(json.loads, lines) if case["kind"] == "code"]
    rows = [{"question": c["id"], "answer": c["target"], "response": c["response"]} for c in cases]
    samples = scored_cell(tmp_path, rows, "code").samples
    assert cases and [s["score"] for s in samples] == [case["correct"] for case in cases]


def test_a_prompt_that_ends_at_the_signature_takes_a_whole_function(tmp_path):
    row = ROW | {"prompt": "def add(a, b):\n", "responses": [blocks(GOOD), "return a + b"]}
    assert scored_cell(tmp_path, [row], "code", options_of("humaneval")).value("accuracy") == 1


@pytest.mark.parametrize(
    ("task", "answer", "stop", "warns"),
    [
        ("humaneval", "Sure:\n```python", "\ndef", True),
        ("humaneval", "Sure:\n~~~python\nimport math\n", "\ndef", True),
        ("humaneval", "Here is the function.\n", "\ndef", True),
        ("humaneval", "    return a - b\n", "\ndef", False),
        ("mbpp", f"```python\n{GOOD}", "[DONE]", False),
    ],
)
def test_a_stop_string_that_cuts_a_reply_short_is_reported(task, answer, stop, warns):
    scorer, item = (
        CodeScorer(Setup("code", options_of(task))),
        {"fields": json.dumps(ROW), "targets": []},
    )
    list(scorer.score([(item, [{"answer": answer, "stop": stop}])]))
    scorer.close()
    assert bool(scorer.notices) == warns
