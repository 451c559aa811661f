"""Download an lm-eval task's data, and make an item of each of its documents."""

import base64
import hashlib
import json
import pickle
import random
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from evalmake.errors import EvalmakeError, some
from evalmake.system.digests import digest
from evalmake.system.file_hashes import hash_files
from evalmake.system.layout import DOWNLOADS
from evalmake.system.tables import Row, write_rows
from evalmake.tasks.items import ITEMS, Fetched, ItemSummary
from evalmake.tasks.lm_eval import catalog, compat
from evalmake.tasks.lm_eval.data import SavedDatasets
from evalmake.tasks.lm_eval.declaration import Building, Loading
from evalmake.tasks.lm_eval.generation import check_enough_samples, sampling_of
from evalmake.tasks.lm_eval.judging import try_scoring
from evalmake.tasks.lm_eval.loading import Loaded, data_of, explaining, load
from evalmake.tasks.lm_eval.requests import form_name, messages_in, placeholder

_ONE_DOCUMENT = Building(1, 0, 0, True, None, None, [(False, None)])


def download(settings: Row, folder: str | None) -> Fetched:
    """Save every dataset that a task opens, and let its code download what it needs.

    A `folder` already holds the datasets, as in an export.
    """
    loading = Loading(**settings)
    home = Path(folder or DOWNLOADS / "lm_eval" / digest(settings | {"own_files": ""})[:16])
    is_local = loading.splits or folder
    data = data_of(loading, home) if is_local else SavedDatasets(home, loading.revisions)
    with closing(data), explaining(loading.named, data):
        found = load(loading, data)
        for task in found.tasks.values():
            _build(task, _ONE_DOCUMENT, False, None)
            try_scoring(task)
    return Fetched(home, data.files, [*data.local_files, *found.files()])


def prepare(settings: Row, downloads: Path | None, table: Path) -> ItemSummary:
    """Write the items. Each holds its requests in every form that some model needs."""
    loading, building = Loading(**settings["loading"]), Building(**settings["building"])
    types, hasher = defaultdict[str, set[str]](set), hashlib.sha256()

    def noted(items: Iterator[Row]) -> Iterator[Row]:
        for item in items:
            hasher.update(item["fields"].encode())
            for name, value in json.loads(item["fields"]).items():
                types[name].add(_type_name(value))
            yield item

    with closing(data_of(loading, downloads)) as data, explaining(loading.named, data):
        found = load(loading, data)
        fixed = [name for name, each in found.tasks.items() if each.get_config("num_fewshot") == 0]
        write_rows(table, ITEMS, noted(_items(found, building)))
    ignored = f"`fewshot` is ignored for {some(fixed)}, whose YAML fixes it at 0, as in lm-eval"
    hashes = {"lm-eval": catalog.VERSION, "data": hasher.hexdigest()} | data.commits
    if own_files := found.own_files():
        hashes["lm_eval"] = digest(sorted(hash_files(own_files).values()))
    configured = {
        name: {key: each.get_config(key) for key in ("num_fewshot", "repeats")}
        for name, each in found.tasks.items()
    }
    shots, *others = {own["num_fewshot"] for own in configured.values()}
    versions = sorted({str(each.VERSION) for each in found.tasks.values()})
    version = f"{some(versions)} (lm-eval {catalog.VERSION})"
    return ItemSummary(
        shots=[],
        types={name: sorted(names) for name, names in types.items()},
        doubts=[ignored] if fixed and building.fewshot else [],
        hashes=hashes,
        own_files={"lm_eval": own_files} if own_files else {},
        watched=found.files(),
        for_scorer=settings | {"configured": configured},
        protocol={"shots": None if others else shots, "version": version},
    )


def _items(found: Loaded, building: Building) -> Iterator[Row]:
    for name, task in found.tasks.items():
        items: dict[int, Row] = {}
        requests = defaultdict[int, Row](dict)
        fewest = compat.fewest_repeats(task)
        before = random.getstate(), np.random.get_state()
        for chats, system in building.forms:
            random.setstate(before[0])  # so that no form depends on which others are needed
            np.random.set_state(before[1])
            _build(task, building, chats, system)
            for number, own in groupby(task.instances, lambda instance: instance.doc_id):
                instances = sorted(own, key=lambda instance: instance.idx)
                if number not in items:
                    items[number] = _item(name, task, instances)
                requests[number][form_name(chats, system)] = _requests(name, instances, fewest)
        after = random.getstate()
        try_scoring(task)
        random.setstate(after)
        for number, item in items.items():
            labels = {"id": f"{name}/{number}", "group": name}
            labels = {"id": str(number)} if found.is_one_task else labels
            yield item | labels | {"for_requests": json.dumps(requests[number])}


def _build(task: Any, building: Building, chats: bool, system: str | None) -> None:
    """Have a task build its instances, in order, since its examples are one stream of draws."""
    if (shots := task.get_config("num_fewshot")) != 0:
        wanted = shots if building.fewshot is None else building.fewshot
        task.set_config("num_fewshot", wanted or 0)
    if building.repeats and task.OUTPUT_TYPE == "generate_until":
        check_enough_samples(task.task_name, building.repeats, compat.fewest_repeats(task))
        task.set_config("repeats", building.repeats)
    task.set_fewshot_seed(building.fewshot_seed)
    task.build_all_requests(
        limit=building.limit,
        system_instruction=building.system if system is None else system,
        apply_chat_template=chats,
        fewshot_as_multiturn=chats and building.fewshot_as_turns,
        chat_template=placeholder if chats else None,
    )


def _requests(task: str, instances: list[Any], fewest: int) -> list[Row]:
    """Return a document's requests. One that has the text of the one before leaves it out.

    `fewest` is the number of samples that the task's filters need.
    """
    requests, last = [], None
    for instance in instances:
        text, *more = instance.args
        if not isinstance(text, str) or len(more) > 1:
            raise EvalmakeError(f"{task} makes requests that are not plain text")
        request = {"type": instance.request_type} | ({} if text == last else {"text": text})
        if instance.request_type == "generate_until":
            request["sampling"] = sampling_of(task, more[0]) | {"n": instance.repeats or 1}
            request |= {"fewest": fewest} if fewest > 1 else {}
        elif more:
            request["continuation"] = str(more[0])
        requests.append(request)
        last = text
    return requests


def _item(name: str, task: Any, instances: list[Any]) -> Row:
    """Return what the scorer needs of a document, and the columns that show it to people."""
    doc = instances[0].doc
    fields = json.dumps(doc, default=str)
    for_scorer: Row = {"task": name, "asked": [(i.request_type, i.repeats or 1) for i in instances]}
    if json.loads(fields) != doc:  # It has dates, bytes or the like.
        for_scorer["pickled"] = base64.b64encode(pickle.dumps(doc)).decode()
    has_choices = task.get_config("output_type") == "multiple_choice" and task.config.doc_to_choice
    choices = [str(choice) for choice in task.doc_to_choice(doc)] if has_choices else []
    chooses_context = getattr(task, "multiple_input", 0)
    target = task.doc_to_text(doc) if chooses_context else task.doc_to_target(doc)
    return {
        "fields": fields,
        "messages": json.dumps(messages_in(str(instances[0].args[0]))),
        "shots": [],
        "choices": choices,
        "targets": [
            choices[each] if isinstance(each, int) and 0 <= each < len(choices) else str(each)
            for each in (target if isinstance(target, list) else [target])
        ],
        "for_scorer": json.dumps(for_scorer),
    }


def _type_name(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return "strings"
    return type(value).__name__
