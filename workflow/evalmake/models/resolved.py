"""Everything that later stages know about a model."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

from evalmake.engines.registry import is_served
from evalmake.errors import EvalmakeError
from evalmake.models.contents import Folders, content_parts
from evalmake.system.digests import digest


class FilesChanged(EvalmakeError):
    """A model's files are no longer those that were fingerprinted. Nothing was loaded from them."""


@dataclass(frozen=True, slots=True)
class ResolvedModel:
    parts: dict[str, Any]  # all that can change an output
    folders: Folders
    signature: str  # of the files, when they were hashed

    engine: str
    dtype: str
    gpus: int
    options: dict[str, Any]
    context: int  # the most tokens in a prompt and its answer

    # A served model has none of the rest.
    quantization: str | None = None
    deterministic: bool = False
    trust_remote_code: bool = False
    dummy_weights: bool = False
    encoder_decoder: bool = False
    vocabulary: int = 0
    eos_ids: list[int] = field(default_factory=list)
    model_defaults: dict[str, Any] = field(default_factory=dict)  # from generation_config.json
    prompting: str = ""  # a digest of the files that turn text into ids
    parameters: int = 0
    weight_bytes: int = 0
    tensors: str | None = None  # a digest of names and shapes, if weights can be swapped in place
    lora_rank: int = 0  # of an adapter that shares its base with others
    adapter_owns_base: bool = False  # its adapter changes the base, or is merged into it
    multimodal: bool = False
    recurrent: bool = False  # some of its layers keep a state for each sequence
    cache_bytes_in_layer: int = 0  # the keys and values of one token, in 16 bits
    short_rope_context: int = 0  # the length beyond which LongRoPE uses its other factors

    @property
    def served(self) -> bool:
        return is_served(self.engine)

    @property
    def identity(self) -> str:
        return digest(self.parts)

    @property
    def loaded_weights(self) -> tuple[str | None, str | None]:
        """Return digests of what an engine loads for it, equal for adapters that share a base."""
        return self.parts.get("weights"), self.parts["adapter"] if self.adapter_owns_base else None

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        given: dict[str, Any] = {**values, "folders": Folders(**values["folders"])}
        return cls(**given)

    def verify(self) -> str:
        """Check that the files still hold what was fingerprinted, and return their signature."""
        try:
            now = self.folders.signature()
            if now == self.signature:
                return now
            given = {"weights": "dummy"} if self.dummy_weights else {}
            found = content_parts(self.folders, self.trust_remote_code, given)
        except OSError as error:
            raise FilesChanged(f"its files cannot be read any more: {error}") from None
        if changed := [name for name, part in found.items() if part != self.parts.get(name)]:
            raise FilesChanged(
                f"its {' and '.join(changed)} changed after the run was planned, so nothing was "
                "generated. Run again to evaluate the new files"
            )
        return now

    def check_unchanged(self, signature: str) -> None:
        """Raise if any file was written since `verify` gave this signature."""
        try:
            if self.folders.signature() == signature:
                return
        except OSError:
            pass
        raise EvalmakeError("its files changed while they were being loaded. Run again")
