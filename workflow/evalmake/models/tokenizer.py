"""Load a model's tokenizer from its folder."""

from pathlib import Path
from typing import Any

from evalmake.errors import EvalmakeError
from evalmake.models.contents import prompting_digest
from evalmake.models.resolved import FilesChanged, ResolvedModel


def load_tokenizer(model: ResolvedModel) -> Any:
    from transformers import AutoTokenizer

    try:
        # Otherwise a `tekken.json` gives another class whenever mistral-common is installed.
        tokenizer = AutoTokenizer.from_pretrained(
            model.folders.tokenizer, trust_remote_code=model.trust_remote_code, mistral_format=False
        )
    except Exception as error:
        raise EvalmakeError(
            f"the tokenizer in {model.folders.tokenizer} cannot be loaded: {error}"
        ) from None
    model.verify()
    if prompting_digest(Path(model.folders.tokenizer)) != model.prompting:
        raise FilesChanged("its tokenizer's files changed while they were being read. Run again")
    return tokenizer
