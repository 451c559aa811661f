"""Importing this module imports transformers' tokenizers, without the seconds that torch takes.

A process cannot undo that, so it is not for one that runs a model's own code.
"""

from evalmake.system.imports import hide_modules

hide_modules("torch", "sklearn", "scipy")

from transformers import AutoTokenizer  # noqa: E402

__all__ = ["AutoTokenizer"]
