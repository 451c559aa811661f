"""Choose the code in a reply that is its solution: what the tests call, and what that needs."""

import ast
import builtins
import re
import symtable
import textwrap
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from evalmake.scorers.code.pieces import NOT_PYTHON, Piece, has_prose, parsed, pieces_in

_DEFINITION = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_IMPORT = ast.Import | ast.ImportFrom
_Statements = dict[Piece, list[ast.stmt]]
_FUTURE = re.compile(r"^from __future__ import (?:\([\w\s,]*\)|[\w ,]+)", re.MULTILINE)
_EMPTY_BODY = "\n    pass\n"  # closes a function that the prompt left open
_SHOWS_USE = {"print", "input", "exit", "quit", "unittest", "doctest", "pytest", "__name__"}


def solution_in(reply: str, program: Callable[[str], str]) -> tuple[str, str]:
    """Return the code, which is empty if there is none, and the rule that found it.

    `program` puts code together with its tests. A reply that fits there as it stands, as a base
    model's does, is not changed.
    """
    if _compiles(whole := program(reply)) and (tree := parsed(whole)) and not has_prose(tree):
        return reply, "whole"
    bodies: list[Piece] = []
    pieces: list[Piece] = []
    for piece in pieces_in(reply):
        (bodies if _is_body(piece) else pieces).append(piece)
    tested = _names_used(program("")) or _names_used(program(_EMPTY_BODY))
    called = {name for piece in pieces for name in _defined(piece)} & tested
    if called:
        code = _assembled(pieces, tested, called, [])
        main = next(piece for piece in reversed(pieces) if _defined(piece) & called)
    elif bodies:
        main = max(reversed(bodies), key=lambda piece: piece.fenced)
        needs = _names_used(f"def body():\n{_indented(main)}")
        code = f"{_indented(main)}\n{_assembled(pieces, needs, set(), [])}"
    elif pieces:
        main = max(reversed(pieces), key=lambda piece: ("def " in piece.written, piece.fenced))
        code = _assembled(pieces, tested, set(), [main]) if main.statements else ""
        code = code if code.strip() and main.written == main.source else main.written
    else:
        return "", "no-code"
    return code, "fenced" if main.fenced else "unfenced"


def runnable(code: str, program: Callable[[str], str]) -> str:
    """Return the program with this code in it. Python wants `__future__` imports at its top."""
    futures = "".join(f"{line}\n" for line in _FUTURE.findall(code))
    rest = _FUTURE.sub("pass", code)
    texts = [futures + program(before + rest) for before in ("", _EMPTY_BODY)]
    return next(filter(_compiles, texts), texts[0])


def _assembled(
    pieces: Sequence[Piece], tested: set[str], called: set[str], chosen: list[Piece]
) -> str:
    """Join the `chosen` pieces with those that supply the `tested` names, and what these use."""
    kept, bindings = set(chosen), _bindings(pieces)
    imports: dict[str, None] = {}
    needed: set[str] = set()
    waiting = [*sorted(tested - called), *sorted(called)]
    waiting += sorted(name for piece in chosen for name in _names_used(piece.source))
    while waiting:
        if (name := waiting.pop()) in needed:
            continue
        needed.add(name)
        if not (supplier := _supplier(name, bindings[name], kept)):
            continue
        nodes = bindings[name][supplier]
        if all(isinstance(node, _IMPORT) for node in nodes):
            imports |= dict.fromkeys(map(ast.unparse, nodes))
            continue
        if supplier not in kept:  # Its other statements run too, as when they fill a table.
            waiting += sorted(_names_used(_without_demos(supplier, needed, called)))
        kept.add(supplier)
        waiting += sorted(used for node in nodes for used in _uses(supplier, node))
    for piece in pieces:  # These imports are used without being named.
        if all(isinstance(node, _IMPORT) for node in piece.statements):
            lines = map(ast.unparse, piece.statements)
            imports |= dict.fromkeys(s for s in lines if s.endswith("*") or _FUTURE.match(s))
    ordered = _helpers_first([piece for piece in pieces if piece in kept], called)
    own = [_without_demos(piece, needed, called) for piece in ordered]
    present = {line for code in own[:1] for line in code.split("\n")}
    return "\n".join([*(line for line in imports if line not in present), *own])


def _bindings(pieces: Sequence[Piece]) -> defaultdict[str, _Statements]:
    """For each name, the statements that give it a value."""
    found = defaultdict[str, _Statements](dict)
    for piece in pieces:
        for node in piece.statements:
            for name in _bound(node):
                found[name].setdefault(piece, []).append(node)
    return found


def _supplier(name: str, binding: _Statements, kept: set[Piece]) -> Piece | None:
    """The last piece to define a function or class, since a later attempt corrects an earlier.

    A variable or a module comes from a piece that is already kept, if one has it.
    """
    if defining := [piece for piece, nodes in binding.items() if any(map(_defines, nodes))]:
        return defining[-1]
    others = list(binding)
    if hasattr(builtins, name):  # A demonstration's `sum = ...` is not what the solution calls.
        others = [piece for piece in others if isinstance(binding[piece][0], _IMPORT)]
    return max(reversed(others), key=kept.__contains__, default=None)


def _helpers_first(pieces: list[Piece], called: set[str]) -> list[Piece]:
    """Put a later decorator or base class before the solution. A correction stays after it."""
    first: list[Piece] = []
    rest: list[Piece] = []
    taken = set(called)
    for piece in pieces:
        own = {
            n for node in piece.statements if not isinstance(node, _IMPORT) for n in _bound(node)
        }
        waits = bool((own | _names_used(piece.source)) & taken)
        (rest if waits else first).append(piece)
        taken |= own if waits else set()
    return first + rest


def _without_demos(piece: Piece, needed: set[str], called: set[str]) -> str:
    """Return a piece's source without the statements that only try the solution out."""
    shown, dropped, kept = called | _SHOWS_USE, set[int](), set[int]()
    for node in piece.statements:
        bound = _bound(node)
        tries = isinstance(node, ast.Assert) or bool(_uses(piece, node) & shown)
        is_demo = tries and not bound & needed
        if is_demo:
            shown |= bound
        # A helper may print, so a function stays even so. Only the calls to it go.
        (dropped if is_demo and not isinstance(node, ast.FunctionDef) else kept).update(_span(node))
    dropped -= kept
    lines = (line for number, line in enumerate(piece.lines) if number not in dropped)
    return "\n".join(lines).strip("\n") + "\n"


def _defined(piece: Piece) -> set[str]:
    return {name for node in filter(_defines, piece.statements) for name in _bound(node)}


def _defines(node: ast.stmt) -> bool:
    """Say whether a statement makes a function or class. A signature with no body does not."""
    if isinstance(node, _DEFINITION):
        return not all(map(_is_filler, node.body))
    return isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda)


def _is_filler(node: ast.stmt) -> bool:
    return isinstance(node, ast.Pass) or (
        isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    )


def _is_body(piece: Piece) -> bool:
    """Say whether it is Python only inside a function, as code with `return` is."""
    return not _compiles(piece.source) and _compiles(f"def body():\n{_indented(piece)}")


def _indented(piece: Piece) -> str:
    return textwrap.indent(piece.source, "    ")


def _bound(node: ast.AST) -> set[str]:
    """The global names that a statement gives a value."""
    if isinstance(node, _DEFINITION):
        return {node.name}
    if isinstance(node, _IMPORT):
        return {(alias.asname or alias.name).partition(".")[0] for alias in node.names}
    if isinstance(node, ast.If) and any(
        getattr(n, "id", "") == "__name__" for n in ast.walk(node.test)
    ):
        return set()
    names = (n for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
    inner = (_bound(n) for n in ast.iter_child_nodes(node) if isinstance(n, _DEFINITION | _IMPORT))
    return {name.id for name in names}.union(*inner)


def _span(node: ast.stmt) -> range:
    """The lines of a statement and its decorators, counted from 0."""
    first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
    return range(first - 1, node.end_lineno or first)


def _uses(piece: Piece, node: ast.stmt) -> set[str]:
    lines = _span(node)
    return _names_used("\n".join(piece.lines[lines.start : lines.stop]))


def _names_used(source: str) -> set[str]:
    """The global names that some code reads. None, if it is not Python."""

    def names(scope: symtable.SymbolTable) -> Iterator[str]:
        yield from (
            s.get_name() for s in scope.get_symbols() if s.is_global() and s.is_referenced()
        )
        for child in scope.get_children():
            yield from names(child)

    try:
        with warnings.catch_warnings(action="ignore"):
            return set(names(symtable.symtable(source, "program.py", "exec")))
    except NOT_PYTHON:
        return set()


def _compiles(source: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, "program.py", "exec", dont_inherit=True)
    except NOT_PYTHON:
        return False
    return True
