"""Notice where a server's replies name several models, or one that was not asked for."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from evalmake.stages.collect.spec import Collected

# A date or a number that names one snapshot of a model, or the alias for the newest.
_SNAPSHOT = re.compile(r"[-@:](latest|\d{4}-\d\d-\d\d|\d{8}|\d{3,4})$")


def answering_model_notes(cells: Iterable[tuple[str, Collected]]) -> list[str]:
    """Return a note for each served model whose answers, over all its given cells, are in doubt.

    Each cell comes with the name of its model.
    """
    answered: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for model, collected in cells:
        for maker in collected.made_by:
            if "model" in maker:
                answered[model, collected.parts["served_name"]][maker["model"]] += maker["records"]
    return [
        f"{model} asked for {asked}, and was answered by "
        + ", ".join(f"{name} ({count:,})" for name, count in names.most_common())
        + ". To keep to one model, give its exact name as `path`"
        for (model, asked), names in answered.items()
        if len(names) > 1 or not is_same_model(asked, *names)
    ]


def is_same_model(asked: str, answered: str) -> bool:
    """Return whether a reply's name is the one asked for, or a snapshot of it."""
    asked, answered = (name.rpartition("/")[2].lower() for name in (asked, answered))
    family = re.sub("[-:]latest$", "", asked)
    return family in (answered, _SNAPSHOT.sub("", answered))
