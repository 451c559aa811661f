"""Turn an lm-eval task's `generation_kwargs` into evalmake's sampling settings."""

from typing import Any

from evalmake.config.sampling import Sampling
from evalmake.errors import EvalmakeError
from evalmake.tasks.requests import Asked

_BUDGETS = ("max_gen_toks", "max_new_tokens", "max_tokens", "max_completion_tokens")
_DEFAULT_BUDGET = 256
_SAMPLING_ONLY = ("top_p", "top_k", "min_p")
_TOP_K = 50  # what transformers samples from, unless it is told otherwise
_RENAMED = {
    **{key: key for key in ("top_p", "top_k", "min_p", "repetition_penalty", "max_length")},
    **{key: key for key in ("presence_penalty", "frequency_penalty", "length_penalty")},
    "early_stopping": "early_stopping",
    "num_beams": "beams",
    "min_new_tokens": "min_tokens",
}


def sampling_of(task: str, kwargs: dict[str, Any]) -> dict[str, Any]:
    """Return the keys of `sampling`, and `max_length` if the prompt counts against the budget."""
    kwargs = {key: value for key, value in kwargs.items() if value is not None}
    if unknown := kwargs.keys() - {*_BUDGETS, *_RENAMED, "until", "do_sample", "temperature"}:
        raise EvalmakeError(f"{task} generates with `{min(unknown)}`, which evalmake cannot do")
    until = kwargs.get("until", [])
    samples = kwargs.get("do_sample")
    temperature = float(kwargs.get("temperature", 1.0 if samples else 0.0))
    return {ours: kwargs[theirs] for theirs, ours in _RENAMED.items() if theirs in kwargs} | {
        "stop": [stop for stop in (until if isinstance(until, list) else [until]) if stop],
        "max_tokens": int(next((kwargs[k] for k in _BUDGETS if k in kwargs), _DEFAULT_BUDGET)),
        "temperature": 0.0 if samples is False else temperature,
    }


def check_enough_samples(task: str, n: int, fewest: int) -> None:
    """Raise if a task's filters take more samples of an item than there would be."""
    if n < fewest:
        raise EvalmakeError(
            f"the filters of {task} take {fewest} samples of each item, and `sampling.n` is {n}. "
            "Raise that, or leave it out"
        )


def overridden(own: dict[str, Any], asked: Asked) -> tuple[Sampling, int | None]:
    """Return a request's settings with the config's laid over them, and its `max_length`."""
    overrides = asked.sampling.model_dump(exclude_defaults=True)
    settings = own | overrides
    longest = settings.pop("max_length", None)
    if asked.tokenizer:
        # As in transformers, the model's generation_config.json fills in what is not set.
        keys = (*_SAMPLING_ONLY, "repetition_penalty")
        defaults = {key: value for key, value in asked.model.model_defaults.items() if key in keys}
        settings = {"top_k": _TOP_K} | defaults | settings
        settings["stop"] = [*settings["stop"], *filter(None, [asked.tokenizer.eos_token])]
    if not settings["temperature"]:  # Its repeats would all be alike, so one is generated.
        settings = {k: v for k, v in settings.items() if k not in (*_SAMPLING_ONLY, "n")}
    sampling = Sampling.model_validate(settings | {"model_defaults": False})
    if conflict := sampling.conflict(asked.model.engine):
        raise EvalmakeError(f"`sampling.{conflict[0]}`, with the task's own: {conflict[1]}")
    return sampling, None if "max_tokens" in overrides else longest
