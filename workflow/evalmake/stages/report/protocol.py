"""How each cell was run: what a reader must know before comparing its score with another."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from evalmake.config.tasks import Task
from evalmake.stages.collect.spec import Collected
from evalmake.system.digests import digest

# Each column of protocol.csv, with its heading in a table.
HEADINGS = {
    "model": "Model",
    "task": "Task",
    "mode": "Mode",
    "shots": "Shots",
    "sampling": "Sampling",
    "max_tokens": "Token limit",
    "stop": "Stop strings",
    "scorer": "Scorer",
    "task_version": "Task version",
    "engine": "Engine",
    "dtype": "Dtype",
    "samples": "Samples",
    "seed": "Seed",
    "limit": "Limit",
    "quantization": "Quantization",
    "weights": "Weights",
    "data": "Data",
    "system": "System prompt",
    "chat_template_args": "Template arguments",
}
DEFAULT = "default"  # for a setting that was left to the task or to the template
PROTOCOL_COLUMNS = list(HEADINGS)
# The decoding settings that have a column of their own, or that follow from the model or prompt.
_NOT_SAMPLING = (
    "max_tokens",
    "stop",
    "eos_ids",
    "chat",
    "reasoning_tags",
    "reasoning_opened",
    "decoded_alone",
)
_HASH_DIGITS = 12


@dataclass(frozen=True, slots=True)
class TaskProtocol:
    """The part of a protocol that the config states, and that all models share."""

    shots: int | None = 0
    scorers: list[dict[str, Any]] = field(default_factory=list)  # each one's name and options
    version: str | None = None
    limit: int | None = None
    functions: dict[str, str] = field(default_factory=dict)  # the user's, by their keys
    judges: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Protocol:
    """One cell's protocol. None means unknown, as it is for answers that were made elsewhere."""

    model: str
    task: str
    kind: str  # generate, likelihood or perplexity
    mode: str | None
    shots: int | None
    samples: int  # of each item
    decoding: dict[str, Any] | None  # what differs from greedy decoding without a limit
    seed: int | None  # None unless answers are sampled
    scorers: list[dict[str, Any]]
    task_version: str | None
    limit: int | None
    engines: list[str]  # each with its version
    identity: dict[str, Any]  # the model's: hashes of its files, its dtype and so on
    hashes: dict[str, str]  # of the task's data, the user's code and the judges, by their keys
    framing: dict[str, Any] | None = None  # as in `Rendered`

    @property
    def sampling(self) -> str | None:
        """Return how tokens were chosen, such as `greedy` or `temperature=0.7, top_p=0.9, n=8`."""
        if self.decoding is None or self.kind != "generate":
            return None if self.decoding is None else self.kind
        own = {key: value for key, value in self.decoding.items() if key not in _NOT_SAMPLING}
        first = {key: own.pop(key) for key in ("beams", "temperature") if key in own}
        words = _settings(first | own | ({"n": self.samples} if self.samples > 1 else {}))
        return ", ".join(words if first else ["greedy", *words])

    @property
    def max_tokens(self) -> int | str | None:
        """Return the token limit, which is `context` where an answer may fill the context."""
        if self.decoding is None or self.kind != "generate":
            return None
        return self.decoding.get("max_tokens") or "context"

    @property
    def stop(self) -> list[str] | None:
        return None if self.max_tokens is None else list((self.decoding or {}).get("stop", ()))

    @property
    def scorer(self) -> str:
        """Return the scorers with their options, such as `number (tolerance=0.1) + bleu`."""
        return " + ".join(map(_scorer_text, self.scorers))

    def row(self) -> dict[str, str | int | None]:
        """Return the cell's row of protocol.csv. Hashes are shortened."""
        weights = [self.identity[part] for part in ("weights", "adapter") if part in self.identity]
        return {
            "model": self.model,
            "task": self.task,
            "mode": self.mode,
            "shots": self.shots,
            "sampling": self.sampling,
            "max_tokens": self.max_tokens,
            "stop": None if self.stop is None else json.dumps(self.stop, ensure_ascii=False),
            "scorer": self.scorer,
            "task_version": self.task_version,
            "engine": ", ".join(self.engines) or None,
            "dtype": self.identity.get("dtype"),
            "samples": self.samples,
            "seed": self.seed,
            "limit": self.limit,
            "quantization": self.identity.get("quantization"),
            "weights": "+".join(each[:_HASH_DIGITS] for each in weights) or None,
            "data": self.hashes.get("data", "")[:_HASH_DIGITS] or None,
            "system": self._framed("system"),
            "chat_template_args": self._framed("chat_template_args"),
        }

    def _framed(self, key: str) -> str | None:
        """A long value is cut short, and ends in a hash, so that two of them still differ."""
        if self.framing is None or key not in self.framing:
            return None if self.framing is None else DEFAULT
        text = json.dumps(self.framing[key], ensure_ascii=False, sort_keys=True)
        return text if len(text) <= 60 else f"{text[:50]}… ({digest(text)[:6]})"


def task_protocol(task: Task) -> TaskProtocol:
    return TaskProtocol(
        shots=task.fewshot.n if task.fewshot else 0,
        scorers=[scorer.model_dump(mode="json", exclude_none=True) for scorer in task.scorer],
        version=task.version,
        limit=task.limit,
        functions=task.functions(),
        judges=[scorer.judging.model for scorer in task.scorer if scorer.judging],
    )


def cell_protocol(
    model: str, task: str, stated: TaskProtocol, collected: Collected, hashes: Mapping[str, str]
) -> Protocol:
    """Return what was in fact asked of a model, after its own settings overrode the task's."""
    rendered = collected.rendered
    return Protocol(
        model=model,
        task=task,
        kind=collected.kind,
        mode=rendered.mode if rendered else None,
        shots=stated.shots if rendered else None,
        samples=collected.n,
        decoding=rendered.decoding if rendered else None,
        seed=rendered.seed if rendered and "temperature" in rendered.decoding else None,
        scorers=stated.scorers,
        task_version=stated.version,
        limit=stated.limit,
        engines=sorted({str(maker.get("engine")) for maker in collected.made_by}),
        identity=collected.parts,
        hashes=dict(hashes),
        framing=rendered.framing if rendered else None,
    )


def _scorer_text(scorer: Mapping[str, Any]) -> str:
    options = _settings({key: value for key, value in scorer.items() if key != "name"})
    name = PurePath(scorer["name"]).name  # The folder of a user's file changes in an export.
    return f"{name} ({', '.join(options)})" if options else name


def _settings(values: Mapping[str, Any]) -> list[str]:
    """Return each setting as `key=value`. A long one, such as a rubric, is cut short."""
    texts = {key: json.dumps(value, ensure_ascii=False) for key, value in values.items()}
    return [f"{key}={text if len(text) <= 60 else text[:59] + '…'}" for key, text in texts.items()]
