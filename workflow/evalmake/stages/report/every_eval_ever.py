"""Each cell's scores in the schema of Every Eval Ever (github.com/evaleval/every_eval_ever)."""

import hashlib
import json
import math
import os
import re
import time
import uuid
from pathlib import Path
from typing import Any

from evalmake import __version__
from evalmake.stages.report.cells import Scored
from evalmake.stages.report.credits import model_places
from evalmake.stages.report.files import remove
from evalmake.stages.report.findings import Findings, Score
from evalmake.stages.report.outline import Outline
from evalmake.system.atomic import write_text

SCHEMA_VERSION = "0.3.0"
Json = dict[str, Any]


def write_every_eval_ever(folder: Path, findings: Findings) -> None:
    """Write a file for each cell, as its datastore does: `data/TASK/DEVELOPER/MODEL/UUID.json`."""
    remove(folder)
    folder.mkdir(parents=True)
    outline = findings.outline
    now = os.environ.get("SOURCE_DATE_EPOCH") or str(int(time.time()))
    scores: dict[tuple[str, str], list[Score]] = {}
    for (name, task, _), score in findings.scores.items():
        if math.isfinite(score.estimate.value) and score.metric.higher_is_better is not None:
            scores.setdefault((name, task), []).append(score)
    for cell in findings.scored:
        if not (own := scores.get((cell.model, cell.task))):
            continue
        model, results = _model(findings, cell), [_result(outline, cell, score) for score in own]
        record = {
            "schema_version": SCHEMA_VERSION,
            "evaluation_id": f"{cell.task}/{model['id']}/{now}",
            "retrieved_timestamp": now,
            "source_metadata": {
                "source_name": outline.title,
                "source_type": "evaluation_run",
                "source_organization_name": outline.organization,
                "evaluator_relationship": "other",
            },
            "eval_library": {"name": "evalmake", "version": __version__},
            "model_info": model,
            "evaluation_results": results,
        }
        # The same results get the same name, so that sending them twice adds nothing.
        digest = hashlib.sha256(json.dumps([model, results]).encode()).digest()
        name = f"{uuid.UUID(bytes=digest[:16], version=4)}.json"
        write_text(
            folder / "data" / cell.task / model["id"] / name, json.dumps(record, indent=2) + "\n"
        )


def _model(findings: Findings, cell: Scored) -> Json:
    own = next(iter(model_places(findings, cell.model)), None)
    hub = own.path if own and own.commit else None
    local = bool(cell.engines) and not cell.unverified
    info: Json = {
        "name": cell.model,
        "id": hub if "/" in (hub or "") else f"unknown/{hub or cell.model}",
        "additional_details": {
            "deployment_type": "self_deployed" if local else "unknown",
            "model_availability": "unknown",
        },
    }
    if own and own.commit:
        info["additional_details"]["revision"] = own.commit
    if len(cell.engines) == 1:
        name, _, version = cell.engines[0].partition(" ")
        info["inference_engine"] = {"name": name, "version": version or "unknown"}
    return info


def _result(outline: Outline, cell: Scored, score: Score) -> Json:
    metric, found, task = score.metric, score.estimate, outline.tasks[cell.task]
    config: Json = {"metric_name": metric.name, "lower_is_better": not metric.higher_is_better}
    if metric.kind == "rate":
        config |= {"score_type": "continuous", "min_score": 0, "max_score": 1}
        config["metric_unit"] = "proportion"
    if k := re.fullmatch(r"(?:pass|best)@([0-9]+)", metric.name):
        config["metric_parameters"] = {"k": int(k[1])}
    if task["description"]:
        config["evaluation_description"] = task["description"]
    uncertainty: Json = {"num_samples": score.n}
    if found.high is not None and math.isfinite(found.high):
        bounds = {"lower": found.low, "upper": found.high}
        uncertainty["confidence_interval"] = bounds | {
            "confidence_level": 0.95,
            "method": found.method,
        }
    counts = {name: str(count) for name, count in cell.counts.items()}
    result = {
        "evaluation_result_id": f"{cell.task}/{metric.name}",
        "evaluation_name": cell.task,
        "source_data": {"dataset_name": cell.task} | _source(task["data"]),
        "metric_config": config,
        "score_details": {"score": found.value, "details": counts, "uncertainty": uncertainty},
    }
    if decoding := cell.collected.decoding:
        named: Json = {
            key: decoding[key] for key in ("top_p", "top_k", "max_tokens") if key in decoding
        }
        temperature = decoding.get("temperature", 0.0)
        named["temperature"] = None if isinstance(temperature, str) else temperature  # "by item"
        others = {key: json.dumps(value) for key, value in decoding.items() if key not in named}
        template = {"prompt_template": task["prompt"]} if task["prompt"] else {}
        result["generation_config"] = {
            "generation_args": named | template,
            "additional_details": others,
        }
    return result


def _source(data: Json) -> Json:
    if "hub" in data:
        return {"source_type": "hf_dataset", "hf_repo": data["hub"], "hf_split": data["split"]}
    return (
        {"source_type": "url", "url": [data["url"]]} if "url" in data else {"source_type": "other"}
    )
