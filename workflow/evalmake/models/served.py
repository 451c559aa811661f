"""A model behind a server. Its weights cannot be hashed, so it is what the user declares."""

from evalmake.config.models import Weights
from evalmake.engines.registry import engine_info
from evalmake.models.contents import Folders
from evalmake.models.resolved import ResolvedModel

_NO_LIMIT = 2**31 - 1


def describe_served(model: Weights) -> ResolvedModel:
    """Describe a served model. Without a `revision`, the servers' addresses stand in for one."""
    read_server = engine_info(model.engine).read_server
    assert read_server
    server = read_server(model.options)
    parts = {
        "engine": model.engine,
        "unverified": True,
        "served_name": model.path,
        "revision": model.revision or sorted(server.addresses),
        "options": server.counted_options,
    }
    folders = Folders("", "")
    return ResolvedModel(
        parts={name: value for name, value in parts.items() if value},
        folders=folders,
        signature=folders.signature(),
        engine=model.engine,
        dtype="unknown",
        gpus=0,
        options=server.options,
        context=_NO_LIMIT,
    )
