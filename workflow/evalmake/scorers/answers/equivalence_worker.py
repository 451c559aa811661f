"""The process behind `equivalence.py`: a JSON request on each line in, a word on each line out."""

import ctypes
import hashlib
import json
import logging
import os
import resource
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any
from zlib import crc32

import sympy
from math_verify import LatexExtractionConfig, grader, parse, verify

MEMORY_BYTES = 2 * 2**30
PR_SET_PDEATHSIG = 1


def confine(parent: int) -> None:
    """Limit memory, and have the kernel end this process with its parent, however that dies."""
    with suppress(ValueError, OSError):  # A lower limit is in force, or the system has none.
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        sys.exit()


def same_number(rounded_equal: Callable[..., bool], a: Any, b: Any, *precision: int) -> bool:
    """math-verify rounds to a fixed number of places, so all tiny values would be equal."""
    if not all(isinstance(each, sympy.Expr) and not each.is_Matrix for each in (a, b)):
        return bool(rounded_equal(a, b, *precision))
    a, b = exact(a).doit(), exact(b).doit()
    if a == b or (a.is_Rational and b.is_Rational) or a.free_symbols or b.free_symbols:
        return bool(a == b)  # If not, math-verify goes on to simplify their difference.
    gap, size = abs((a - b).evalf(60)), abs(a.evalf(60))
    return bool(gap.is_Number and gap.is_finite and gap <= size * sympy.Rational(1, 10**100))


def exact(value: Any) -> Any:
    return value.xreplace({f: sympy.Rational(str(f)) for f in value.atoms(sympy.Float)})


def read(expression: str) -> Any:
    # Units are gone already, and its own list would take the m from 2m.
    default = LatexExtractionConfig().normalization_config
    config = [LatexExtractionConfig(normalization_config=replace(default, units=False))]
    return parse(f"${expression}$", config, "no_fallback", "first_match", parsing_timeout=None)


def compare(target: str, answer: str) -> str:
    options = {"allow_set_relation_comp": True, "timeout_seconds": None, "raise_on_error": True}
    return "equal" if verify(read(target), read(answer), **options) else "different"


def signature(answer: str) -> str:
    """One look at each answer, where comparing every pair of n samples would take n² looks."""
    (value,) = read(answer)
    if isinstance(value, sympy.Eq) and value.lhs.is_Symbol:
        value = value.rhs
    return "=" + hashlib.sha256(evaluated(value).encode()).hexdigest()


def evaluated(value: Any) -> str:
    """An expression's value to 40 digits, at a point that the names of its variables decide."""
    if isinstance(value, sympy.MatrixBase):
        return f"{value.shape}{[evaluated(each) for each in value]}"
    if isinstance(value, sympy.Expr):
        point = {s: sympy.Rational(crc32(str(s).encode()), 2**31) for s in value.free_symbols}
        parts = exact(value).xreplace(point).doit().evalf(60).as_real_imag()
        size = max(map(abs, parts))
        return str([sympy.N(part, 40) if abs(part) > size / 10**50 else 0 for part in parts])
    if isinstance(value, sympy.Eq):
        return f"zero at {evaluated(abs(value.lhs - value.rhs))}"
    members = [evaluated(each) for each in value.args]
    unordered = isinstance(value, sympy.FiniteSet | sympy.Union | sympy.And | sympy.Or)
    return f"{type(value).__name__}{sorted(members) if unordered else members}"


def reply(*expressions: str) -> str:
    try:
        return compare(*expressions) if len(expressions) == 2 else signature(*expressions)
    except (MemoryError, OverflowError, RecursionError):
        return "crashed"
    except Exception:  # sympy refuses unlike things, such as a set and a matrix, in many ways.
        return "different" if len(expressions) == 2 else "="


def serve(parent: int) -> None:
    confine(parent)
    logging.disable()
    replies, sys.stdout = sys.stdout, sys.stderr
    # Sets, tuples, intervals and matrices all compare their elements through this function.
    grader.sympy_numeric_eq = partial(same_number, grader.sympy_numeric_eq)
    compare("x+1", "1+x")  # The parser is built on first use, which no answer should be timed for.
    print("ready", file=replies, flush=True)
    for line in sys.stdin:
        timeout_s, *expressions = json.loads(line)
        # An unhandled alarm ends a busy orphan where the kernel cannot be asked to.
        signal.alarm(int(timeout_s) + 5)
        word = reply(*expressions)
        signal.alarm(0)
        print(word, file=replies, flush=True)


if __name__ == "__main__":
    serve(int(sys.argv[1]))
