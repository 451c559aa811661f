"""What runs in the sandbox: set the limits, run one program, and say how it ended.

It is passed as text to a bare Python, so it imports nothing of evalmake.
"""

import ast
import json
import os
import resource
import sys
import types
from contextlib import suppress


def main() -> None:
    job = json.load(sys.stdin)
    report, write, leave, token = os.dup(1), os.write, os._exit, job.pop("token")
    output = os.open("/tmp/output", os.O_WRONLY | os.O_CREAT)
    for stream in (1, 2):
        os.dup2(output, stream)
    for name, limit in job["limits"].items():
        resource.setrlimit(getattr(resource, name), (limit, limit))
    ending = token  # Only reaching the end passes. An early exit, even with status 0, does not.
    # Dataclasses and pickle look a class's module up by its name.
    module = sys.modules["program"] = types.ModuleType("program")
    try:
        if "shows" in job:
            _run_as_a_notebook_does(job["program"], vars(module))
        else:
            exec(compile(job["program"], "program.py", "exec"), vars(module))
    except BaseException as error:
        ending = f"{type(error).__name__}: {error}"[: job["longest"]].removesuffix(": ")
        ending += _last_lines(error, job["program"])
    if "shows" in job:
        ending = _printed(job["longest"]) + ending
    write(report, ending.encode(errors="replace"))
    leave(0)


def _run_as_a_notebook_does(program: str, names: dict[str, object]) -> None:
    """Run a program, and print the value of an expression that it ends with."""
    body = ast.parse(program, "program.py").body
    last = [body.pop()] if body and isinstance(body[-1], ast.Expr) else []
    names["__name__"] = "__main__"
    with suppress(SystemExit):
        exec(compile(ast.Module(body, []), "program.py", "exec"), names)
        if last:
            exec(compile(ast.Interactive(last), "program.py", "single"), names)


def _printed(longest: int) -> str:
    with suppress(OSError, ValueError):  # It may have printed too much, or closed the stream.
        sys.stdout.flush()
    with open("/tmp/output", errors="replace") as file:  # noqa: PTH123
        text = file.read(longest + 1)
    return text if len(text) <= longest else f"{text[:longest]}\n[cut]\n"


def _last_lines(error: BaseException, program: str) -> str:
    """Return the last two lines of the program that led to an error, such as a failed test."""
    numbers, trace = [], error.__traceback__
    while trace:
        if trace.tb_frame.f_code.co_filename == "program.py":
            numbers.append(trace.tb_lineno)
        trace = trace.tb_next
    if isinstance(error, SyntaxError) and error.filename == "program.py":
        numbers.append(error.lineno or 0)
    lines = dict(enumerate(program.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1))
    last = list(dict.fromkeys(number for number in numbers if number in lines))[-2:]
    return "".join(f"\n  at: {lines[number].strip()[:200]}" for number in last)


if __name__ == "__main__":
    main()
