"""Resolve a Hub branch or tag to its commit."""

import fnmatch
import re
from contextlib import suppress
from pathlib import Path
from typing import Literal

from evalmake.data.hub_errors import hub_error, is_unreachable, why_unreachable
from evalmake.errors import EvalmakeError, some
from evalmake.system.atomic import write_text
from evalmake.system.terminal import say

_COMMIT = re.compile("[0-9a-f]{40}")


def resolve_commit(
    repo: str, revision: str, kind: Literal["model", "dataset"], *, use_cache: bool = True
) -> str:
    """Return the commit that a revision names. A full commit hash needs no network.

    With the Hub out of reach, the answer is the commit that this machine's Hub cache has for the
    revision. That may be an old one, so moving a pin calls for `use_cache=False`.
    """
    if _COMMIT.fullmatch(revision):
        return revision
    from huggingface_hub import HfApi, constants

    folder = Path(constants.HF_HUB_CACHE) / "--".join([f"{kind}s", *repo.split("/")])
    ref = folder / "refs" / revision
    try:
        commit = str(HfApi().repo_info(repo, revision=revision, repo_type=kind, timeout=30).sha)
    except Exception as error:
        if is_unreachable(error) and not use_cache:
            raise EvalmakeError(
                f"the latest commit of the {kind} {repo} is unknown, because "
                f"{why_unreachable(error)}. No pin was moved. Try again with the network"
            ) from None
        if is_unreachable(error) and (cached := _cached(ref)):
            say(f"The Hub is out of reach, so {repo} is taken from its cache, at {cached[:8]}")
            return cached
        raise hub_error(error, kind, repo, revision) from None
    # Downloads go by commit, which leaves no record of the branch. One that another program
    # left is kept, because that program's files may exist only at its own commit.
    if not ref.exists():
        with suppress(OSError):
            write_text(ref, commit)
    return commit


def matching_revisions(repo: str, pattern: str) -> tuple[str, ...]:
    """Return the names of a model's branches and tags that match a glob."""
    from huggingface_hub import HfApi

    try:
        refs = HfApi().list_repo_refs(repo)
    except Exception as error:
        problem = hub_error(error, "model", repo, pattern)
        raise EvalmakeError(f"its revisions cannot be listed: {problem}") from None
    names = sorted({ref.name for ref in (*refs.branches, *refs.tags)})
    if not (matches := fnmatch.filter(names, pattern)):
        raise EvalmakeError(f"no revision of {repo} matches {pattern}. It has {some(names, 5)}")
    return tuple(matches)


def _cached(ref: Path) -> str | None:
    try:
        commit = ref.read_text().strip()
    except (OSError, ValueError):
        return None
    return commit if _COMMIT.fullmatch(commit) else None
