"""Whom to cite, and the licences of what was used."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from evalmake.engines.registry import find_engine
from evalmake.models.locate import Place
from evalmake.stages.report.findings import Findings

LICENSE_COLUMNS = ["kind", "name", "source", "license"]
_ENTRY = re.compile(r"^\s*(?=@\w+\s*[{(])", re.M)
_KEY = re.compile(r"@\w+\s*[{(]\s*([^\s,]+)")
_SNAKEMAKE = r"""@article{molder2021sustainable,
  title = {Sustainable data analysis with {Snakemake}},
  author = {M{\"o}lder, Felix and Jablonski, Kim Philipp and Letcher, Brice and others},
  journal = {F1000Research},
  volume = {10},
  pages = {33},
  year = {2021}
}"""


@dataclass(frozen=True, slots=True)
class Credit:
    kind: str
    name: str
    source: str
    license: str | None
    citation: str | None


def credits(findings: Findings) -> Iterator[Credit]:
    """Yield each model, dataset and tool that was used. The config's licence wins over a card's."""
    outline = findings.outline
    for name in dict.fromkeys(cell.model for cell in findings.scored):
        about, found = outline.models[name], findings.models.get(name)
        source = " on ".join(place.path for place in model_places(findings, name))
        source = source or about["path"] or ""
        license = about["license"] or (found.license if found else None)
        yield Credit("model", name, source, license, about["citation"])
    for name in dict.fromkeys(cell.task for cell in findings.scored):
        about = outline.tasks[name]
        yield Credit(
            "dataset", name, _data_source(about["data"]), about["license"], about["citation"]
        )
    for engine in sorted({engine for cell in findings.scored for engine in cell.engines}):
        name = engine.partition(" ")[0]
        declared = find_engine(name)
        license, citation = (declared.license, declared.citation) if declared else (None, None)
        yield Credit("engine", name, engine, license, citation)
    yield Credit("workflow", "snakemake", "", "MIT", _SNAKEMAKE)


def model_places(findings: Findings, model: str) -> list[Place]:
    """Return where its adapter is, if it has one, and then its weights."""
    located = findings.models[model].located if model in findings.models else None
    return list(filter(None, [located.adapter, located.weights])) if located else []


def _data_source(data: dict[str, Any]) -> str:
    return str(data.get("hub") or data.get("url") or data.get("file") or "")


def bibliography(used: list[Credit]) -> str:
    """Return the citations as BibTeX, each once, since BibTeX refuses a repeated key."""
    entries: dict[str, str] = {}
    for credit in used:
        for entry in filter(None, map(str.strip, _ENTRY.split(credit.citation or ""))):
            key = _KEY.match(entry)
            entries.setdefault(key[1].lower() if key else entry, entry)
    return "\n\n".join(entries.values()) + "\n"
