"""`engine: openai` under a server's faults, and as a judge. real_vllm/ has it on `vllm serve`."""

import re
import time

import pytest

from hosted_apis import reply
from project import sums, sums_task
from stub_server import StubServer

pytestmark = pytest.mark.slow
KEY = "sk-not-for-any-file"


def add(prompt):
    time.sleep(0.02)
    return f" {sum(map(int, re.findall('[0-9]+', prompt)))}"


def test_faults_lose_nothing_and_the_key_reaches_no_file(project):
    def fault(prompt, tries):
        number = int(re.search("[0-9]+", prompt)[0])
        return None if tries or number > 9 else [429, 500, "stall", "cut", "abort"][number % 5]

    project.write_rows("sums.jsonl", sums(40))
    project.config["tasks"]["sums"] = sums_task()
    project.env["LAB_KEY"] = KEY
    with StubServer(add, fault) as server:
        project.config["models"]["m"] = server.model(
            api_key_env="LAB_KEY", concurrency=4, timeout_s=2
        )
        run = project.run()
    assert (run.generated, run.jobs["generate"], project.value("m", "sums")) == (40, 0, 1)
    assert 1 < server.most_busy <= 4 and len(server.calls) == 50
    first, second = (at for at, prompt, *_ in server.calls if "is 0 plus" in prompt)
    assert second - first >= 2, "Retry-After was not honoured"
    assert {headers["Authorization"] for _, _, headers, _ in server.calls} == {f"Bearer {KEY}"}
    written = [path.read_bytes() for path in project.folder.rglob("*") if path.is_file()]
    assert not any(KEY.encode() in content for content in (*written, run.output.encode()))
    assert "unverified" in run.stdout.lower()


def test_a_refused_request_is_not_stored_and_a_second_server_shares_the_rest(project):
    project.write_rows("sums.jsonl", sums(8))
    project.config["tasks"]["sums"] = sums_task(mode="chat")
    project.env["OPENAI_API_KEY"] = KEY
    with StubServer(add, lambda prompt, _: 400 if "is 3 " in prompt else None) as server:
        project.config["models"]["m"] = server.model(api_key_env="OPENAI_API_KEY") | {
            "revision": "1"
        }
        failed = project.run(fails=True)
        assert failed.generated == 7 and "q3" in failed.stdout and KEY not in failed.output
        server.fault = lambda *_: None
        project.config["models"]["m"]["options"]["concurrency"] = 1  # as after an overload
        assert project.run().generated == 1
        with StubServer(add) as other:
            project.write_rows("sums.jsonl", sums(16))
            project.config["models"]["m"]["options"]["base_url"] = [server.url, other.url]
            assert project.run().generated == 8
        assert other.calls and project.value("m", "sums") == 1


def test_editing_a_rubric_regenerates_the_verdicts_and_none_of_the_answers(done):
    def rule(prompt):
        return {"0": "Hard to say.", "1": "Verdict: no"}.get(prompt[8], "It is fine.\n\n**Yes**")

    def rerouted(prompt, _):
        return reply(model="smaller", content="Yes") if prompt.startswith("What is 3 ") else None

    with StubServer(rule, rerouted) as server:
        judge = {
            "name": "judge",
            "model": "j",
            "rubric": "{{ question }}|{{ response }}|{{ target }}",
        }
        done.config["judges"] = {"j": server.model() | {"sampling": {"n": 4, "temperature": 1}}}
        done.config["tasks"]["sums"]["scorer"] = [judge, "number"]
        first = done.run()
        assert (
            first.generated == 12 and "1 of the judge's verdicts could not be read" in first.stdout
        )
        assert "its judge asked for served, and was answered by served (11), sm" in first.stdout
        assert done.value("a", "sums", "judge") == pytest.approx(8 / 12)
        assert "Nothing to be done" in done.run().output
        judge["rubric"] += " Be strict."
        second = done.run()
    assert (second.generated, second.jobs["generate"], len(server.calls)) == (12, 0, 24)
    sample = done.samples("a", "sums")[2]
    assert f"What is 2 plus 14?|{sample['response'].strip()}|16" in server.tries
    assert (
        done.evalmake("cache", "prune", "--unused", "--configfile", "config.yaml", "-y").generated
        == -12
    )
    assert done.run("--forceall").generated == 0


def test_a_local_judge_is_one_engine_for_all_cells_and_a_bad_cell_holds_up_none(done):
    done.add_answers("x", "sums", {f"q{n}": f"It is {n}" for n in range(12)})
    done.add_answers("lacking", "sums", {"q0": "1"})
    judge = {"name": "judge", "model": "a", "rubric": "{{ asked }} {{ response }}", "scale": [1, 5]}
    done.config["tasks"]["sums"]["scorer"] = judge | {"sampling": {"max_tokens": 4}}
    run = done.run(fails=True)
    assert (run.generated, run.jobs["generate"]) == (24, 1)
    assert [row["model"] for row in done.table()] == ["a", "x"]
    assert re.search(r"lacking on sums: .*q1", run.stdout)


def test_a_mistake_in_a_rubric_is_found_before_any_answer_is_generated(project):
    project.write_rows("sums.jsonl", sums(2))
    project.add_model("a")
    judge = {"name": "judge", "model": "a", "rubric": "{{ qestion }} {{ response }}"}
    project.config["tasks"]["sums"] = sums_task(scorer=judge)
    failed = project.run(fails=True)
    assert failed.generated == 0 and "'question'" in failed.stderr
