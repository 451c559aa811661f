"""make for LLM experiments.

The names here, the config keys, the commands and the files under `results/` are the public
interface. Every module of this package is private, and may change in any release.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evalmake.api.answers import Likelihood, Result
    from evalmake.api.callback import EvaluateCheckpoints
    from evalmake.api.evaluation import evaluate
    from evalmake.api.model import Model, generate, loglikelihood
    from evalmake.api.results import Results, load_results
    from evalmake.errors import EvalmakeError

__version__ = "0.2.0"
__all__ = [
    "EvalmakeError",
    "EvaluateCheckpoints",
    "Likelihood",
    "Model",
    "Result",
    "Results",
    "evaluate",
    "generate",
    "load_results",
    "loglikelihood",
]

_HOMES = {
    "EvalmakeError": "errors",
    "EvaluateCheckpoints": "api.callback",
    "Likelihood": "api.answers",
    "Result": "api.answers",
    "Results": "api.results",
    "evaluate": "api.evaluation",
    "load_results": "api.results",
}


def __getattr__(name: str) -> object:
    """Each name is imported on its first use, so that `import evalmake` loads nothing heavy."""
    if name not in __all__:
        raise AttributeError(f"module 'evalmake' has no attribute '{name}'")
    return getattr(import_module(f"evalmake.{_HOMES.get(name, 'api.model')}"), name)
