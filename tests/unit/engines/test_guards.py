import json
import subprocess
import sys

from evalmake.engines.interface import Workload
from evalmake.engines.openai.replies import Reply
from evalmake.engines.vllm.arguments import engine_arguments
from evalmake.models.contents import Folders
from evalmake.models.resolved import ResolvedModel
from evalmake.store.requests import Decoding, Request
from project import environment


def test_a_server_that_says_stop_when_the_budget_ran_out_is_not_believed():
    def finish_reason(spent):
        reply, usage = Reply(), {"prompt_tokens": 1, "completion_tokens": spent}
        reply.read(
            json.dumps({"choices": [{"text": "a", "finish_reason": "stop"}], "usage": usage})
        )
        return reply.generation(Request("k", list(b"q"), Decoding(max_tokens=8))).finish_reason

    assert (finish_reason(7), finish_reason(8)) == ("stop", "length")


def test_engines_that_run_at_once_compile_into_different_folders_and_later_ones_reuse_them(
    tmp_path,
):
    code = """if True:
        import os
        from evalmake.engines.vllm.compile_cache import choose_compile_cache
        choose_compile_cache()
        input(os.environ["VLLM_CACHE_ROOT"] + "\\n")
    """

    def engine():
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        env = environment(VLLM_CACHE_ROOT=str(tmp_path))
        process = subprocess.Popen([sys.executable, "-c", code], env=env, **pipes)
        return process, process.stdout.readline()

    (first, one), (second, other) = engine(), engine()
    first.communicate("\n")
    third, reused = engine()
    for process in (second, third):
        process.communicate("\n")
    assert one != other and reused == one == f"{tmp_path}\n"


def test_scoring_several_tokens_leaves_room_on_the_gpu_unless_told_otherwise():
    def arguments(scores_spans, longest=5000, **options):
        model = ResolvedModel({}, Folders("", ""), "", "vllm", "bfloat16", 1, options, 8192)
        return engine_arguments(model, Workload(longest, scores_spans=scores_spans), 80 << 30)

    limits = {"gpu_memory_utilization": 0.8, "max_num_batched_tokens": 4096}
    assert limits.items() <= arguments(True).items() and not limits.keys() & arguments(False)
    assert limits.keys() & arguments(True, longest=4000) == {"gpu_memory_utilization"}
    assert arguments(True, max_num_batched_tokens=512)["max_num_batched_tokens"] == 512
