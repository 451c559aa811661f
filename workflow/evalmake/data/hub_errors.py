"""Why the Hub did not answer, in words that say what to do."""

from collections.abc import Iterator

from evalmake.errors import EvalmakeError

_TOKEN = "run `hf auth login` or set HF_TOKEN"
# By name, because the Hub's client has changed its HTTP library between versions.
_UNREACHABLE = {"ConnectionError", "TimeoutError", "TransportError"}


def is_unreachable(error: BaseException) -> bool:
    """Whether the Hub is switched off, out of reach or down, as opposed to saying no."""
    return any(
        _UNREACHABLE & {kind.__name__ for kind in type(each).__mro__}
        or _status(each) in (429, 500, 502, 503, 504)
        for each in _causes(error)
    )


def why_unreachable(error: Exception) -> str:
    """Return a clause that says why the Hub is out of reach."""
    from huggingface_hub import constants

    if constants.HF_HUB_OFFLINE:
        return "HF_HUB_OFFLINE is set"
    return f"{constants.ENDPOINT} cannot be reached ({_first_line(error)})"


def hub_error(error: Exception, kind: str, repo: str, revision: str) -> EvalmakeError:
    """Return the error to show for a failure to fetch a model or a dataset."""
    from huggingface_hub import constants, errors

    def caused_by(wanted: type[Exception]) -> bool:
        return any(isinstance(each, wanted) for each in _causes(error))

    reason = _first_line(error)
    page = f"{constants.ENDPOINT}/{'datasets/' if kind == 'dataset' else ''}{repo}"
    local = "a local folder" if kind == "model" else "a local file"
    if caused_by(errors.GatedRepoError) or "is a gated dataset" in reason:
        problem = f"is gated. Accept its terms at {page}, then {_TOKEN}"
    elif caused_by(errors.RepositoryNotFoundError):
        problem = f"is not on the Hub. Check its spelling, or if it is private, {_TOKEN}"
    elif caused_by(errors.RevisionNotFoundError):
        problem = f"has no revision '{revision}'. Give a branch, a tag or a commit from {page}"
    elif caused_by(errors.HFValidationError):
        problem = f"is neither a Hub id, such as owner/name, nor {local}"
    elif is_unreachable(error):
        problem = (
            f"has not been downloaded at '{revision}', and {why_unreachable(error)}. Run once "
            f"with the network, or name {local}"
        )
    else:
        problem = f"cannot be fetched at '{revision}': {reason}"
    return EvalmakeError(f"the {kind} {repo} {problem}")


def _first_line(error: Exception) -> str:
    return next(iter(str(error).strip().splitlines()), type(error).__name__)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def _status(error: BaseException) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)
