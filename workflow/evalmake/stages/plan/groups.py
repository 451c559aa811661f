"""Which models one engine can serve."""

from collections import defaultdict
from collections.abc import Sequence

from evalmake.cluster.shards import ShardModel
from evalmake.models.resolved import ResolvedModel
from evalmake.system.digests import digest


def base_of(model: ResolvedModel) -> str:
    """Return a digest that a model shares with the adapters that leave its weights as they are."""
    return digest(_engine(model), *filter(None, model.loaded_weights))


def _engine(model: ResolvedModel) -> str:
    """Return a digest of all that is fixed when an engine starts."""
    fixed = {name: part for name, part in model.parts.items() if name not in ("weights", "adapter")}
    return digest(fixed, model.options, model.gpus, model.trust_remote_code, model.dummy_weights)


def engine_groups(members: Sequence[ShardModel]) -> dict[str, list[ShardModel]]:
    """Group the models that one engine can serve.

    A group is a base with its adapters, or checkpoints with the same tensors, which are swapped in
    place. Under `deterministic`, an engine's LoRA settings must not depend on which other models
    have work left, so a base and adapters of different ranks are kept apart.
    """
    adapted = {base_of(member.model) for member in members if member.model.lora_rank}
    groups: dict[str, list[ShardModel]] = defaultdict(list)
    for member in members:
        model = member.model
        if model.deterministic and model.lora_rank:
            group = digest("adapters", base_of(model), model.lora_rank)
        elif not model.deterministic and base_of(model) in adapted:
            group = digest("adapters", base_of(model))
        else:
            group = digest("checkpoints", _engine(model), model.tensors or base_of(model))
        groups[group].append(member)
    return groups
