"""Keep the code that a model wrote for an lm-eval task inside evalmake's sandbox.

Most code tasks call `code_eval` of the `evaluate` library, which is replaced here. Any other
scoring function that calls `exec` or `eval`, or whose task says `unsafe_code`, is itself run in the
sandbox. What cannot be confined so is refused.
"""

import dis
import inspect
import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, lru_cache, wraps
from importlib import import_module
from pathlib import Path
from statistics import fmean
from types import CodeType, FunctionType, ModuleType
from typing import Any

from evalmake.bundle import PACKAGE
from evalmake.errors import EvalmakeError
from evalmake.scorers.code.sandbox.bubblewrap import Sandbox
from evalmake.scorers.samples_metrics import pass_at
from evalmake.system.plugins import is_editable
from evalmake.tasks.lm_eval import compat

_RUNS_CODE = {"exec", "eval"}
_STARTS_PROGRAMS = {"subprocess", "Popen", "multiprocessing"}
_MEMORY_MB, _SCORING_S, _MOST_AT_ONCE, _LONGEST_RESULT = 2048, 20, 8, 30_000
# The sandbox reports only how a program ended, so the result leaves it as an exception's text.
_CALL = """\
import json, sys, types
module = sys.modules["task"] = types.ModuleType("task")
module.__file__ = "task.py"
exec({source!r}, vars(module))
arguments, options = json.loads({given!r})
result = getattr(module, {name!r})(*arguments, **options)
raise type("Result", (BaseException,), {{}})(json.dumps(result, default=lambda x: x.tolist()))
"""


class SandboxFailure(Exception):
    """A scoring function did not return: a model's code may have looped, or ended the process."""


class Confinement:
    def __init__(self, is_allowed: bool) -> None:
        self._is_allowed = is_allowed
        self._sandbox = cache(self._new_sandbox)
        self._run = lru_cache(maxsize=4096)(lambda code, s: self._sandbox(s).run(code))

    @contextmanager
    def while_loading(self) -> Iterator[None]:
        """Stand in for the `evaluate` library. It is imported only if another metric is wanted."""
        stand_in, real = ModuleType("evaluate"), sys.modules.pop("evaluate", None)

        def attribute(name: str) -> Any:
            if name.startswith("__"):
                raise AttributeError(name)
            if sys.modules.get("evaluate") is stand_in:
                del sys.modules["evaluate"]
            library = real or import_module("evaluate")
            if not hasattr(library, "load_unconfined"):
                vars(library).update(load_unconfined=library.load, load=load)
            return getattr(library, name)

        def load(path: str, *arguments: Any, **options: Any) -> Any:
            if path.rpartition("/")[2] == "code_eval":
                return self
            return attribute("load_unconfined")(path, *arguments, **options)

        vars(stand_in).update(load=load, __getattr__=attribute)
        sys.modules["evaluate"] = stand_in
        try:
            yield
        finally:
            if real:
                sys.modules["evaluate"] = real
            elif sys.modules.get("evaluate") is stand_in:
                del sys.modules["evaluate"]

    def compute(
        self,
        references: Sequence[str],
        predictions: Sequence[Sequence[str]],
        k: Sequence[int] = (1, 10, 100),
        num_workers: int = _MOST_AT_ONCE,
        timeout: float = 3.0,
    ) -> tuple[dict[str, float], dict[int, Any]]:
        """Return what `code_eval` does: each pass@K, and how each candidate's tests ended."""
        self._sandbox(timeout)
        ended, counts = {}, []
        with ThreadPoolExecutor(min(num_workers, len(os.sched_getaffinity(0)))) as pool:
            for task, (test, candidates) in enumerate(zip(references, predictions, strict=False)):
                programs = [f"{candidate}\n{test}" for candidate in candidates]
                runs = {p: pool.submit(self._run, p, timeout) for p in dict.fromkeys(programs)}
                errors = [runs[program].result() for program in programs]
                ended[task] = [(n, _ending(task, n, error)) for n, error in enumerate(errors)]
                counts.append((errors.count(None), len(errors)))
        sizes = [size for size in k if all(total >= size for _, total in counts)]
        return {f"pass@{n}": fmean(pass_at(n, *each) for each in counts) for n in sizes}, ended

    def confine(self, name: str, task: Any) -> None:
        """Move a task's scoring into the sandbox as far as it runs code. Raise if it cannot be."""
        is_unsafe = getattr(task, "UNSAFE_CODE", False)
        refusal = f"{name} runs code that a model wrote, and the sandbox cannot hold it"
        forbidden = _RUNS_CODE | (_STARTS_PROGRAMS if is_unsafe else set())
        for function in compat.other_scoring_functions(task):
            if found := _reach(function).keys() & forbidden:
                raise EvalmakeError(f"{refusal}: {function.__qualname__} uses `{min(found)}`")

        def confined(function: Callable[..., Any]) -> Callable[..., Any]:
            compat.replace_code_runner(function, lambda code, timeout: not self._run(code, timeout))
            reached = _reach(function)
            uses_ours = any(value is self for value in reached.values())
            if not (reached.keys() & forbidden or (is_unsafe and not uses_ours)):
                return function
            if compat.CODE_RUNNER in reached and not reached.keys() & forbidden:
                self._sandbox(3.0)
                return function
            if found := reached.keys() & _STARTS_PROGRAMS:
                raise EvalmakeError(f"{refusal}: it starts other programs, by `{min(found)}`")
            return self._in_sandbox(function)

        compat.replace_scoring_functions(task, confined)

    def _in_sandbox(self, function: Callable[..., Any]) -> Callable[..., Any]:
        sandbox = self._sandbox(_SCORING_S)
        source = Path(inspect.getfile(function)).read_text(encoding="utf-8")

        @wraps(function)
        def call(*arguments: Any, **options: Any) -> Any:
            given = json.dumps([arguments, options], default=compat.as_json)
            program = _CALL.format(source=source, given=given, name=function.__name__)
            ending = (sandbox.run(program, _LONGEST_RESULT) or "").partition("\n")[0]
            kind, _, text = ending.partition(": ")
            if kind == "Result":
                return json.loads(text)
            if kind == "TypeError":  # lm-eval then calls a metric in its other way.
                raise _WrongCall(ending[:200])
            raise SandboxFailure(ending[:200])

        return call

    def _new_sandbox(self, timeout_s: float) -> Sandbox:
        if not self._is_allowed:
            raise EvalmakeError(
                "this task runs code that a model wrote. To allow that, in a sandbox, set "
                "`allow_code_execution: true` at the top"
            )
        return Sandbox(timeout_s, _MEMORY_MB)


class _WrongCall(SandboxFailure, TypeError):
    pass


def _ending(task: int, candidate: int, error: str | None) -> dict[str, Any]:
    result = {None: "passed", "timeout": "timed out"}.get(error, f"failed: {error}")
    return {"task_id": task, "completion_id": candidate, "passed": not error, "result": result}


def _reach(function: Any) -> dict[str, Any]:
    """Return the globals and imports that a function uses, also through its task's other code."""
    found: dict[str, Any] = {}
    waiting, seen = [function], set()
    while waiting:
        each = waiting.pop()
        if not isinstance(each, FunctionType | ModuleType | type) or each in seen:
            continue
        seen.add(each)
        if not _is_task_code(each):
            continue
        if not isinstance(each, FunctionType):
            waiting += vars(each).values()
            continue
        for name in _names(each.__code__):
            found[name] = each.__globals__.get(name)
            waiting.append(found[name])
    return found


def _is_task_code(thing: FunctionType | ModuleType | type) -> bool:
    try:
        file = Path(inspect.getfile(thing))
    except (TypeError, OSError):
        return False
    is_lm_evals = "/lm_eval/tasks/" in str(file) and not file.is_relative_to(PACKAGE)
    return is_lm_evals or (file.is_file() and is_editable(file))


@cache
def _names(code: CodeType) -> set[str]:
    wanted = ("LOAD_GLOBAL", "LOAD_NAME", "IMPORT_NAME")
    own = {step.argval for step in dis.get_instructions(code) if step.opname in wanted}
    return own.union(*(_names(inner) for inner in code.co_consts if isinstance(inner, CodeType)))
