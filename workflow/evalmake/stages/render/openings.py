"""Turn the first request of a conversation into the row that stands for all of it."""

import json
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any

from evalmake.config.sampling import Sampling
from evalmake.errors import EvalmakeError
from evalmake.models.resolved import ResolvedModel
from evalmake.stages.render import drafts
from evalmake.stages.render.chat_format import Tags
from evalmake.stages.render.prompts import Prompter
from evalmake.stages.render.settings import CellSettings
from evalmake.store.conversations import opening_digest
from evalmake.store.keys import sample_seed
from evalmake.store.requests import Decoding
from evalmake.system.digests import digest
from evalmake.system.tables import Row
from evalmake.tasks.conversation import tool_formats
from evalmake.tasks.conversation.script import FENCE_STOP, Scenario, Script, Style
from evalmake.tasks.conversation.tools import served_name

# Raise it when the same answers would make another conversation. Stored turns are then replayed.
_VERSION = 1
_ENVIRONMENT_SEEDS = 2**31  # so that every library takes them


class Openings:
    """`protocol` gathers what a reader of the scores must know, besides the decoding settings."""

    def __init__(
        self,
        model: ResolvedModel,
        settings: CellSettings,
        prompter: Prompter,
        tags: Tags,
        sampling: Sampling,
        resolve: Callable[[Sampling], Decoding],
    ) -> None:
        if model.encoder_decoder:
            raise EvalmakeError("an encoder-decoder model cannot hold a conversation")
        if sampling.logprobs is not None:
            raise EvalmakeError("`sampling.logprobs` are not kept for a conversation. Remove it")
        self._model, self._settings, self._prompter = model, settings, prompter
        self._tags, self._sampling, self._resolve = tags, sampling, resolve
        self._decodings: dict[tuple[float | None, bool, bool], Decoding] = {}
        self._styles: dict[bool, tuple[Style, str]] = {}
        self.protocol: dict[str, Any] = {"max_turns": 1}

    def with_scenario(self, item: Row) -> Row:
        scenario = Scenario.model_validate_json(item["for_requests"])
        item = item | {"scenario": scenario, "tools": scenario.tools}
        self._check(item, scenario)
        self.protocol["max_turns"] = max(self.protocol["max_turns"], scenario.max_turns)
        if environment := scenario.environment:
            name = environment.name.rpartition(":")[2]
            self.protocol["environment"] = f"{name}@{scenario.environment_digest()[:8]}"
        return item | {"seeded_as": scenario.seeded_as, "decoding": self._decoding(scenario)}

    def drafts(self, items: Sequence[Row]) -> Iterator[list[drafts.Draft]]:
        for decoding, alike in groupby(items, key=lambda item: item["decoding"]):
            yield from drafts.generations(list(alike), self._prompter, decoding, self._tags)

    def row(self, item: Row, first_turn: Row) -> Row:
        """Return the row of a conversation, whose key covers all that can change any turn."""
        if first_turn["prompt_truncated"]:
            raise EvalmakeError(
                f"item {item['id']} does not fit, and a conversation's prompt is never cut. "
                "Lower `sampling.max_tokens`, or shorten the prompt"
            )
        scenario: Scenario = item["scenario"]
        settings, (style, style_digest) = self._settings, self._style(item)
        given: dict[str, Any] = {}
        if scenario.code:
            seed = sample_seed(settings.seed, item["id"], first_turn["sample"])
            given = {"row": json.loads(item["fields"]), "seed": seed % _ENVIRONMENT_SEEDS}
        script = Script(
            scenario=scenario,
            style=style,
            messages=self._prompter.messages(item),
            decoding=item["decoding"].to_json(),
            opening=opening_digest(settings.salt, first_turn["tokens_digest"], first_turn["seed"]),
            **given,
        )
        decisive = script.model_dump_json(exclude={"scenario": {"environment"}})
        parts = first_turn["key"].decode(), decisive, scenario.environment_digest(), style_digest
        room = self._model.context - first_turn["length"]
        return first_turn | {
            "key": digest("conversation", _VERSION, self._model.context, *parts).encode(),
            "script": script.model_dump_json(),
            "turns": scenario.known_turns,
            "max_tokens": min(first_turn["max_tokens"] * scenario.known_turns, room),
        }

    def _check(self, item: Row, scenario: Scenario) -> None:
        needs_chat = scenario.turns or scenario.tools or scenario.code
        if needs_chat and not self._prompter.encoder.chat:
            raise EvalmakeError("turns and tools need a chat. Set `mode: chat`")
        if json.loads(item["messages"])[-1]["role"] == "assistant":
            raise EvalmakeError(
                f"item {item['id']} ends with the assistant's message, and a conversation must not"
            )
        names = {served_name(tool["function"]["name"]) for tool in scenario.tools}
        if self._model.served and len(names) < len(scenario.tools):
            raise EvalmakeError(
                f"item {item['id']} has tools that a server cannot tell apart. Name them with "
                "the letters a to z, digits, _ and -"
            )

    def _decoding(self, scenario: Scenario) -> Decoding:
        temperature = scenario.temperature if self._sampling.temperature is None else None
        # Many families mark a call with special tokens.
        keeps_marks = bool(scenario.tools) and not self._model.served
        if (kind := (temperature, keeps_marks, scenario.is_fenced)) not in self._decodings:
            changes: dict[str, Any] = {"keep_special_tokens": True} if keeps_marks else {}
            if temperature is not None:
                changes["temperature"], self.protocol["temperature"] = temperature, "by item"
            if scenario.is_fenced:
                changes["stop"] = [*(self._sampling.stop or ()), FENCE_STOP]
            self._decodings[kind] = self._resolve(self._sampling.model_copy(update=changes))
        return self._decodings[kind]

    def _style(self, item: Row) -> tuple[Style, str]:
        """Return the style, and a hash of what the tokenizer's files add to it."""
        settings, encoder = self._settings, self._prompter.encoder
        parses = bool(item["tools"]) and not self._model.served
        if parses not in self._styles:
            name = self._tool_format(item) if parses else None
            style = Style(
                mode=self._prompter.arrangement.mode,
                chat_template=settings.chat_template,
                chat_template_args=settings.chat_template_args,
                reasoning_tags=self._tags,
                tool_format=name,
            )
            parser = name and tool_formats.response_template(name, encoder.tokenizer)
            template = "" if self._model.served else encoder.template_source
            self._styles[parses] = style, digest(template, parser)
        return self._styles[parses]

    def _tool_format(self, item: Row) -> str:
        encoder, name = self._prompter.encoder, self._settings.tool_format
        messages = self._prompter.messages(item)
        if encoder.text(messages, item["tools"]) == encoder.text(messages):
            raise EvalmakeError(
                "the model's chat template leaves tools out, so it would never see them. Give it "
                "a `chat_template` that writes `tools`, or `tasks: [...]` without this task"
            )
        if name == tool_formats.AUTO:
            template = encoder.tokenizer.get_chat_template(
                self._settings.chat_template, item["tools"]
            )
            has_own = getattr(encoder.tokenizer, "response_template", None)
            if not (found := tool_formats.OWN if has_own else tool_formats.format_of(template)):
                raise EvalmakeError(
                    "the model's chat template does not show how it writes a call. Set its "
                    f"`tool_format` to one of: {', '.join(tool_formats.FIELDS)}"
                )
            name = found
        self.protocol["tool_format"] = name
        return name
