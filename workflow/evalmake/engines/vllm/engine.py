"""Feed vLLM's scheduler from a stream of requests, and yield each result as it finishes."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from evalmake.engines.adapters import check_matched
from evalmake.engines.interface import SwapFailed, Workload
from evalmake.engines.merging import weights_to_load
from evalmake.engines.reaper import Reaper
from evalmake.engines.stream import by_context, take_ready
from evalmake.engines.vllm import compat
from evalmake.engines.vllm.arguments import (
    cascade_from_tokens,
    choose_processes,
    engine_arguments,
    leave_batch_invariant_mode,
    set_environment,
    what_is_lacking,
)
from evalmake.engines.vllm.backlog import Backlog
from evalmake.engines.vllm.calls import Call
from evalmake.engines.vllm.private_parts import FITS
from evalmake.engines.vllm.sleeping import Sleeper
from evalmake.engines.vllm.swapping import Swapper
from evalmake.errors import EvalmakeError, suggest
from evalmake.models.resolved import ResolvedModel
from evalmake.models.tokenizer import load_tokenizer
from evalmake.store.requests import Decoding, Event, Failure, Request, Unfinished
from evalmake.system.devices import gpu_memory
from evalmake.system.imports import hide_modules, never_collected, reveal_modules
from evalmake.system.versions import install_command

_ADDED_PER_STEP = 512  # so that the GPU works while the backlog is filled


def start(model: ResolvedModel, workload: Workload) -> "VllmEngine":
    preload(model.deterministic)
    return VllmEngine(model, workload)


def preload(deterministic: bool) -> None:
    """Import vLLM. Its workers' modules are left to them: some open a CUDA context."""
    if not find_spec("vllm"):
        raise EvalmakeError(
            "vLLM is not installed where this job runs. Use `engine: transformers`, or run: "
            + install_command("vllm" + FITS)
        )
    compat.check_vllm()
    set_environment(deterministic)
    if "vllm.entrypoints.llm" in sys.modules:  # What an earlier engine left must still be freed.
        return
    if "transformers" not in sys.modules:  # or it may have noted already that these are there
        hide_modules("sklearn", "scipy")  # They would be imported, and no text model uses them.
    try:
        with never_collected():
            import_module("vllm.config")
            resolve_name("vllm:LLM")
    finally:
        reveal_modules()


class VllmEngine:
    def __init__(self, model: ResolvedModel, workload: Workload) -> None:
        import vllm
        from vllm.platforms import current_platform

        self._tokenizer, on_cpu = load_tokenizer(model), current_platform.is_cpu()
        known = {*vllm.EngineArgs.__dataclass_fields__, "hf_token"}
        for option in sorted(model.options.keys() - known - {"batch_size", "max_batch_tokens"}):
            raise EvalmakeError(f"vLLM has no option '{option}'. {suggest(option, known)}")
        gpu_bytes = 0 if on_cpu else current_platform.get_device_total_memory()
        free_share = min((gpu.free / gpu.total for gpu in gpu_memory(model.gpus)), default=1.0)
        given = engine_arguments(model, workload, gpu_bytes, free_share)
        arguments = {name: value for name, value in given.items() if name in known}
        choose_processes(workload, on_cpu, on_cpu or compat.imports_again_in_children())
        if on_cpu:
            leave_batch_invariant_mode()
        if has_cascade := arguments.get("disable_cascade_attn") is False:
            compat.allow_cascade_attention()
        compat.forget_graph_pool()
        compat.copy_tokenizer_only_when_needed()
        with ExitStack() as stack:
            stack.callback(Reaper().reap)
            with weights_to_load(model) as folder:
                self.llm = vllm.LLM(**arguments | {"model": folder})
            self._engine = self.llm.llm_engine
            # A lone worker shares no memory that it must clean up, so it is not waited for.
            stack.callback(compat.shut_down, self._engine, 0 if model.gpus == 1 else None)
            if arguments.get("enable_lora"):
                self._engine.collective_rpc("evalmake_leave_head_unadapted")
            if has_cascade and "disable_cascade_attn" not in model.options:
                least_tokens = cascade_from_tokens(model)
                self._engine.collective_rpc("evalmake_limit_cascade", args=(least_tokens,))
            self._swapper = Swapper(self._engine, model)
            can_reload = bool(model.tensors) and not arguments.get("enable_lora")
            self._sleeper = Sleeper(self._engine, self._swapper, can_reload, self._sample_answer)
            self._closers = stack.pop_all()
        self._model, self._workload, self._gpu_bytes = model, workload, gpu_bytes
        self._adapters: dict[str | None, Any] = {None: None}
        self._numbers = count(1)
        self._shares_work = workload.shares_work
        self._backlog = Backlog(self._engine, self._shares_work)
        self.made_by = {
            "engine": f"vllm {vllm.__version__}",
            "transformers": version("transformers"),
            "device": "cpu" if on_cpu else current_platform.get_device_name(),
            "gpus": model.gpus,
        }

    def swap_weights(self, model: ResolvedModel) -> None:
        self._swapper.swap(model)
        self._model = model

    def add_adapter(self, folder: str) -> None:
        from vllm.lora.request import LoRARequest

        if self._model.adapter_owns_base:  # It is in the weights already.
            self._adapters[folder] = None
            return
        number = next(self._numbers)
        adapter = LoRARequest(f"adapter-{number}", number, str(Path(folder).absolute()))
        try:
            self._engine.add_lora(adapter)
        except Exception as error:
            raise EvalmakeError(f"the adapter in {folder} does not fit its base: {error}") from None
        unmatched = self._engine.collective_rpc("evalmake_unmatched", args=(number,))
        check_matched(folder, set.intersection(*map(set, unmatched)))
        self._adapters[folder] = adapter

    def run(self, requests: Iterable[Request | None]) -> Iterator[Event]:
        calls, ended = self._calls(requests), False
        backlog = self._backlog = Backlog(self._engine, self._shares_work)
        try:
            while backlog.calls or not ended:
                for _ in range(_ADDED_PER_STEP):
                    if not backlog.has_room():
                        break
                    added, ended = take_ready(calls, 1)
                    if not added:
                        break
                    yield from self._submit(added[0])
                for output in self._engine.step() if backlog.calls else ():
                    yield from self._take(output)
                yield None
        except GeneratorExit:
            self._engine.abort_request(list(backlog.calls))
            raise
        while self._engine.has_unfinished_requests():
            self._engine.step()

    def unfinished(self) -> list[Unfinished]:
        from evalmake.engines.vllm.generations import Generate

        return [
            call.unfinished(compat.tokens_so_far(self._engine, self._backlog.inner_ids[name]))
            for name, call in self._backlog.calls.items()
            if isinstance(call, Generate)
        ]

    def sleep(self) -> None:
        for number in self._engine.list_loras() if self._workload.adapters else ():
            self._engine.remove_lora(number)
        self._adapters = {None: None}
        self._sleeper.sleep(self._model)

    def wake(self, model: ResolvedModel, workload: Workload) -> None:
        if lack := what_is_lacking(model, self._workload, workload, self._gpu_bytes):
            raise SwapFailed(f"the kept one was not started for {lack}")
        self._sleeper.wake(self._model, model)
        self._model, self._shares_work = model, workload.shares_work

    def close(self) -> None:
        self._closers.close()

    def _sample_answer(self) -> list[Event]:
        request = Request("sample", list(range(10, 20)), Decoding(max_tokens=8))
        return [event for event in self.run([request]) if event]

    def _calls(self, requests: Iterable[Request | None]) -> Iterator[Call | None]:
        from evalmake.engines.vllm.generations import (
            for_serial_draws,
            from_the_start,
            generation_call,
        )
        from evalmake.engines.vllm.likelihoods import likelihood_calls, probe_cost

        tokens_per_probe = probe_cost(self._model, compat.has_prefix_cache(self._engine))
        by_position = compat.draws_by_position(self._engine)
        # A beginning is read in one pass, which on a CPU rounds otherwise than token by token.
        is_coarse = not self._gpu_bytes and self._model.dtype != "float32"
        for group in by_context(requests):
            if group is None:
                yield None
            elif group[0].decoding.start is None:
                (request,) = group
                if is_coarse and self._model.deterministic:
                    request = from_the_start(request)
                elif not by_position:
                    request = for_serial_draws(request, self._model.deterministic)
                yield generation_call(request, self._tokenizer)
            else:
                yield from likelihood_calls(group, tokens_per_probe)

    def _submit(self, call: Call) -> Iterator[Failure]:
        from vllm.exceptions import VLLMValidationError
        from vllm.inputs import tokens_input

        name, adapter = str(next(self._numbers)), self._adapters[call.requests[0].adapter]
        try:
            prompt = tokens_input(call.tokens)
            inner = self._engine.add_request(name, prompt, call.params(), lora_request=adapter)
        except (VLLMValidationError, ValueError) as error:
            yield from (Failure(each.key, f"vLLM refused it: {error}") for each in call.requests)
            return
        self._backlog.add(name, inner, call)
        if call.on_logprobs:
            compat.tap_logprobs(self._engine, inner, call.on_logprobs)

    def _take(self, output: Any) -> Iterator[Event]:
        call, reason = self._backlog.calls[output.request_id], output.outputs[0].finish_reason
        if reason in (None, "stop", "length"):
            followers = call.take(output)
        else:
            followers = [Failure(each.key, f"vLLM ended it: {reason}") for each in call.requests]
        if output.finished or call.over:
            self._backlog.remove(output.request_id)
        if call.over and not output.finished:
            self._engine.abort_request([output.request_id])
        for follower in followers:
            if isinstance(follower, Event):
                yield follower
            else:
                yield from self._submit(follower)
