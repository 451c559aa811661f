"""Conversations of four turns, beside the very same requests sent at once.

    python benchmarks/conversations.py [SHAPE [CONVERSATIONS [TOKENS [ENGINE]]]]

The defaults are 8b, 1000, 128 and vllm. One engine does every run, with its prefix cache emptied
in between. Both sides store their answers. The user is scripted, and then an environment.
"""

import json
import shutil
import sys
import time
from contextlib import closing

from evalmake.config.models import Weights
from evalmake.engines.interface import Workload, start_engine
from evalmake.engines.reuse import OtherLimits
from evalmake.engines.runner import Batch, Hit, Runner
from evalmake.engines.stored import StoredResults
from evalmake.models.contents import Folders
from evalmake.models.fingerprint import fingerprint
from evalmake.stages.generate.conversations.scheduler import Scheduler
from evalmake.store.folder import Store
from evalmake.store.requests import Decoding, Failure, Generation, Request
from evalmake.system.file_hashes import hash_bytes
from evalmake.system.imports import collect_seldom
from evalmake.tasks.conversation.script import Scenario, Script, Style
from inputs import WORK, checkpoint, rows

LATER = ["Check that.", "Explain it more simply.", "Now give only the number."]
ENVIRONMENT = f"""
class User:
    def __init__(self, row, seed):
        self.later = {LATER}

    def step(self, message):
        return [dict(role="user", content=self.later.pop(0))] if self.later else None
"""
STYLE = Style(
    mode="chat",
    chat_template="{% for m in messages %}{{ m.role }}: {{ m.content }}\n\n{% endfor %}assistant:",
    chat_template_args={},
    reasoning_tags=("<think>", "</think>"),
    tool_format=None,
)


class Bench:
    def __init__(self, shape="8b", count=1000, tokens=128, engine="vllm"):
        folder, self.folder = str(checkpoint(shape)), WORK / "conversations"
        weights = Weights(path=folder, engine=engine)
        self.model = fingerprint(weights, Folders(folder, folder), False)
        self.engine = start_engine(self.model, Workload(self.model.context, seconds=60))
        self.questions = [row["question"] for row in rows("gsm8k/test")[: int(count)]]
        self.decoding = Decoding(max_tokens=int(tokens))

    def results(self):
        if hasattr(self.engine, "llm"):
            self.engine.llm.reset_prefix_cache()
        shutil.rmtree(self.folder, ignore_errors=True)
        store = Store(self.folder)
        as_in_a_job = {"other_limits": OtherLimits(store, self.model, ""), "notes_makers": True}
        return closing(StoredResults(store, self.model, "bench", **as_in_a_job))

    def converse(self, scenario):
        """Return the tokens a second, and the turns' requests."""
        ended, sent, runner = [], [], Runner(lambda _: self.engine)
        scheduler = Scheduler("", ended.append)
        decoding = self.decoding
        if scenario.environment:  # It is not given a turn that was cut off, so each must end.
            length, ending = decoding.max_tokens, {"eos_ids": (0,), "logit_bias": ((0, 100.0),)}
            decoding = Decoding(min_tokens=length - 1, max_tokens=length, **ending)
        shared = {"scenario": scenario, "style": STYLE, "decoding": decoding.to_json()}
        scripts = [
            Script(**shared, messages=[{"role": "user", "content": text}], opening=str(number))
            for number, text in enumerate(self.questions)
        ]

        def openings(results):
            for number, script in enumerate(scripts):
                row = Request(f"{number:032x}", [], self.decoding)
                yield from scheduler.begin(row, script.model_dump_json(), self.model, results)
                if number % 64 == 63:  # as a generate job reads them
                    yield Batch([])

        def noted(batches):
            for batch in batches:
                sent.extend(batch.requests if batch else ())
                yield batch

        with self.results() as results, closing(scheduler):
            began = time.monotonic()
            for event in runner.run(noted(scheduler.among(openings(results), runner))):
                outcome = event.result if isinstance(event, Hit) else event
                if isinstance(outcome, Generation | Failure):
                    scheduler.take(outcome)
            seconds = time.monotonic() - began
        assert [len(each.conversation["turns"]) for each in ended] == [4] * len(scripts)
        return runner.output_tokens / seconds, sent

    def at_once(self, requests):
        with self.results() as results:
            runner, began = Runner(lambda _: self.engine), time.monotonic()
            for _ in runner.run([Batch(requests, results, known_missing=True)]):
                continue
            return runner.output_tokens / (time.monotonic() - began)


def scenarios():
    file = WORK / "user.py"
    file.write_text(ENVIRONMENT)
    code = {"environment": hash_bytes(file.read_bytes())}
    return {
        "scripted": Scenario(turns=LATER, max_turns=4),
        "environment": Scenario(max_turns=4, environment=f"{file}:User", code=code),
    }


if __name__ == "__main__":
    collect_seldom()
    bench = Bench(*sys.argv[1:])
    with closing(bench.engine):
        warming = [
            Request(f"{n:032x}", [n + 1] * 64, Decoding(max_tokens=8))
            for n in range(len(bench.questions))
        ]
        bench.at_once(warming)
        for name, scenario in scenarios().items():
            ours, requests = bench.converse(scenario)
            peer = bench.at_once(requests)
            rates = {"tokens_per_s": round(ours), "at_once_tokens_per_s": round(peer)}
            print(json.dumps({"user": name, "speed": round(ours / peer, 3)} | rates), flush=True)
