"""Drafts for a source of tasks that states its own requests, token by token."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from evalmake.config.sampling import Sampling
from evalmake.errors import EvalmakeError
from evalmake.stages.render.chat_format import Tags
from evalmake.stages.render.drafts import Draft
from evalmake.stages.render.prompts import Prompt
from evalmake.store.requests import Decoding
from evalmake.system.tables import Row
from evalmake.tasks.requests import Asked, Requests, Stated


class StatedDrafts:
    """`resolve` turns a request's sampling settings into those that are hashed."""

    def __init__(
        self,
        requests: Requests,
        asked: Asked,
        resolve: Callable[[Sampling], Decoding],
        tags: Tags,
    ) -> None:
        self._requests, self._asked, self._resolve, self._tags = requests, asked, resolve, tags
        self._decodings: dict[str, Decoding] = {}
        self.first: tuple[int, Decoding] | None = None  # the `n` and settings of one generation

    def drafts(self, items: Sequence[Row]) -> Iterator[list[Draft]]:
        for own in self._requests.stated(items, self._asked):
            yield [self._draft(each) for each in own]

    def _draft(self, stated: Stated) -> Draft:
        prompt = Prompt(stated.text, stated.tokens, stated.is_cut)
        if not (sampling := stated.sampling):
            if stated.text.rstrip().endswith(self._tags[0]):
                raise EvalmakeError(
                    f"the prompt ends with {self._tags[0]}, so its choices would be scored inside "
                    "open reasoning. Turn that off in `chat_template_args`, or set "
                    "`mode: completion`"
                )
            return Draft(prompt, stated.tokens, Decoding(start=stated.start), stated.part)
        if (key := sampling.model_dump_json()) not in self._decodings:
            resolved = self._resolve(sampling)
            self._decodings[key] = self._requests.decoding(resolved, self._asked.tokenizer)
        decoding, tags = self._decodings[key], self._tags
        self.first = self.first or (sampling.n, decoding)
        if decoding.stop and stated.text.rstrip().endswith(tags[0]):
            decoding = replace(decoding, reasoning_tags=tags, reasoning_opened=True)
        return Draft(prompt, stated.tokens, decoding, stated.part, sampling.n)
