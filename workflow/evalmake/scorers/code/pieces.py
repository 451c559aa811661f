"""Find the pieces of Python in a reply: its fenced blocks, and code that stands among its prose."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

from markdown_it import MarkdownIt

NOT_PYTHON = (SyntaxError, ValueError, RecursionError, MemoryError)  # what the parser may raise
_LANGUAGE = re.compile(r"$|\W*(?:i?py|text|txt|plain|code|markdown|md\b)", re.IGNORECASE)
# Marks that share a line with code: <code>, [PYTHON], backticks, or "Here it is:" before a `def`.
_MARKS = re.compile(
    r"^(?:<\w+>|\[[A-Z]+\]|`+(?:python)? *|[A-Z][^:=#]*: `*(?=def ))+"
    r"|(?:</\w+>|\[/?[A-Z]{4,}\]|```|(?<!`)`)$"
)
# Lines of Python that cannot be parsed alone.
_PARTIAL = re.compile(
    r"(?:else|elif|try|except|finally|match)\b.*:|[)\]}]|@\w|(?:async )?def \w+ ?\(|.*[(\[{\\]$"
    r"|[\w.]+ ?(?:=|\()|.*(?:\"\"\"|''')"
)
_TRIPLE_QUOTE = re.compile("\"\"\"|'''")


@dataclass(frozen=True, slots=True, eq=False)
class Piece:
    written: str
    fenced: bool
    source: str  # without its indentation, and without an end that is not Python
    statements: list[ast.stmt]  # of `source`; none if it cannot be parsed
    lines: list[str]  # of `source`


def pieces_in(reply: str) -> Iterator[Piece]:
    """Yield the pieces in the reply's order. Blocks of another language are left out."""
    text = re.sub(r"\A (?=\S)", "", re.sub(r"\r\n?", "\n", reply))
    lines, done = text.split("\n"), 0
    for token in MarkdownIt("commonmark").disable(["html_block", "inline"]).parse(text):
        if token.type != "fence" or not token.map:
            continue
        yield from (_piece(run, False) for run in _runs(lines[done : token.map[0]]))
        done = token.map[1]
        if not _LANGUAGE.match(token.info.strip()):
            if not token.content.strip() or "(" in token.info:  # The code is on the fence's line.
                done = token.map[0]
        elif (tree := parsed(_dedented(token.content))) and not has_prose(tree):
            yield _piece(token.content, True)
        else:
            yield from (_piece(run, True) for run in _runs(token.content.split("\n")))
    yield from (_piece(run, False) for run in _runs(lines[done:]))


def parsed(source: str) -> ast.Module | None:
    """Return the syntax tree, or None if the text is not Python."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except NOT_PYTHON:
        return None


def has_prose(tree: ast.Module) -> bool:
    """Say whether a statement is Python only by chance: "That is all", "Output: 3", "[DONE]"."""
    by_chance = ast.Name | ast.List | ast.Tuple | ast.Compare | ast.UnaryOp | ast.BinOp
    return any(
        (isinstance(node, ast.Expr) and isinstance(node.value, by_chance))
        or (isinstance(node, ast.AnnAssign) and node.value is None)
        for node in tree.body
    )


def _runs(lines: list[str]) -> Iterator[str]:
    """Yield each run of lines that reads as Python, with whatever is indented below them."""
    run: list[str] = []
    margin, in_string = 0, False
    for written in lines:
        line = written if in_string else _MARKS.sub("", written.rstrip())
        if line.strip() and not in_string and not (run and _indent(line) > margin):
            is_code = _is_code(line.strip())
            if run and (_indent(line) < margin or not is_code):
                yield "\n".join(run) + "\n"
                run = []
            if not is_code or (not run and line.lstrip().startswith("#")):
                continue
            margin = _indent(line)
        if run or line.strip():
            run.append(line)
            in_string ^= len(_TRIPLE_QUOTE.findall(line)) % 2 == 1
    if run:
        yield "\n".join(run) + "\n"


def _is_code(line: str) -> bool:
    tree = parsed(line) or parsed(f"{line}\n pass")
    return not has_prose(tree) if tree else bool(_PARTIAL.match(line))


def _piece(written: str, fenced: bool) -> Piece:
    whole = _dedented(written)
    # A server may strip the first line of a function's body. A token limit may cut the last demo.
    first, _, rest = whole.partition("\n")
    realigned = first + "\n" + re.sub(r"(?m)^ {4}", "", rest)
    starts = [match.start() for match in re.finditer(r"(?m)^\w", whole)]
    for source in (whole, realigned, whole[: max(starts, default=0)]):
        if tree := parsed(source):
            return Piece(written, fenced, source, tree.body, source.split("\n"))
    return Piece(written, fenced, whole, [], [])


def _dedented(code: str) -> str:
    """Remove the first line's indentation from every line. A string's lines may have less."""
    margin = _indent(code.lstrip("\n"))
    return re.sub(rf"(?m)^[ \t]{{0,{margin}}}", "", code)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))
