"""Load a model's tokenizer from its folder."""

from typing import Any

from evalmake.errors import EvalmakeError
from evalmake.models.resolved import ResolvedModel


def load_tokenizer(model: ResolvedModel) -> Any:
    from transformers import AutoTokenizer

    try:
        return AutoTokenizer.from_pretrained(
            model.folders.tokenizer, trust_remote_code=model.trust_remote_code
        )
    except Exception as error:
        raise EvalmakeError(
            f"the tokenizer in {model.folders.tokenizer} cannot be loaded: {error}"
        ) from None
