"""What runs in the sandbox: set the limits, run one program, and say how it ended.

It is passed as text to a bare Python, so it imports nothing of evalmake.
"""

import json
import os
import resource
import sys
import types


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
        exec(compile(job["program"], "program.py", "exec"), vars(module))
    except BaseException as error:
        ending = f"{type(error).__name__}: {error}"[: job["longest"]].removesuffix(": ")
        ending += _last_lines(error, job["program"])
    write(report, ending.encode(errors="replace"))
    leave(0)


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
