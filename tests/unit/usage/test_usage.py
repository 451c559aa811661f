import json
import os
import socket
import subprocess
import sys
import time
from types import SimpleNamespace

import pynvml
import pytest

from evalmake.cluster.attempts import Attempt
from evalmake.cluster.usage.cgroup import Cgroup
from evalmake.cluster.usage.gpus import Gpus
from evalmake.cluster.usage.meter import Meter, metering
from evalmake.system.devices import visible_gpus


def attempt(**more):
    names = {"id": "i", "plan": "p", "shard": "s", "group": "g", "models": ["m"], "engine": "vllm"}
    place = {"host": socket.gethostname(), "pid": os.getpid(), "started": 0, "updated": time.time()}
    return Attempt(**names | place | more)


def reading(time, **more):
    host = {"time": time, "cpu_s": time, "memory_bytes": 1, "memory_limit_bytes": None}
    return host | Gpus(0).read() | more


@pytest.fixture
def four_gpus(monkeypatch):
    """NVML's answers for four GPUs, of which number N reports multiples of N + 1."""
    answers = {
        "nvmlInit": lambda: None,
        "nvmlDeviceGetCount": lambda: 4,
        "nvmlDeviceGetHandleByIndex": lambda number: number + 1,
        "nvmlDeviceGetUUID": lambda gpu: f"GPU-{gpu}abc-def",
        "nvmlDeviceGetName": lambda gpu: "H100",
        "nvmlDeviceGetUtilizationRates": lambda gpu: SimpleNamespace(gpu=10 * gpu),
        "nvmlDeviceGetMemoryInfo": lambda gpu: SimpleNamespace(used=100 * gpu),
        "nvmlDeviceGetTotalEnergyConsumption": lambda gpu: 1000 * gpu,
        "nvmlDeviceGetPowerUsage": lambda gpu: 2000 * gpu,
    }
    for name, answer in answers.items():
        monkeypatch.setattr(pynvml, name, answer)


@pytest.mark.parametrize(
    ("visible", "count", "expected"),
    [
        (None, 1, (10, 100, 1)),
        ("3,1,0", 2, (30, 400, 6)),
        ("GPU-3abc", 1, (30, 300, 3)),
        ("2,-1,0", 2, (30, 300, 3)),
        ("", 1, (None, None, None)),
        ("0", 0, (None, None, None)),
    ],
)
def test_only_the_jobs_own_gpus_are_read(four_gpus, monkeypatch, visible, count, expected):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    got = Gpus(count).read()
    assert (got["gpu_util_percent"], got["gpu_memory_bytes"], got["energy_counter_j"]) == expected


def test_a_figure_that_a_gpu_refuses_is_unknown_and_the_others_stay(four_gpus, monkeypatch):
    def refuse(*_):
        raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)

    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetUtilizationRates", refuse)
    got = Gpus(1).read()
    assert (got["gpu_util_percent"], got["gpu_memory_bytes"]) == (None, 100)
    monkeypatch.setattr(pynvml, "nvmlInit", refuse)
    assert visible_gpus() == []


def test_readings_become_peaks_means_and_energy():
    measured = attempt()
    meter = Meter(measured, earlier_cpu_s=0.5)
    meter.add(reading(1, gpu_model="H100", gpu_util_percent=0, energy_counter_j=500.0))
    measured.clock = "generate_s"
    meter.add(reading(2, gpu_util_percent=80, gpu_memory_bytes=9, energy_counter_j=800.0))
    meter.add(reading(3, gpu_util_percent=100, gpu_memory_bytes=4, energy_counter_j=1200.0))
    assert (measured.device, measured.cpu_s, measured.energy_j) == ("H100", 2.5, 700)
    assert (measured.gpu_util_percent, measured.generate_gpu_util_percent) == (60, 90)
    assert measured.peak_gpu_memory_bytes == 9
    measured.device = "cpu"
    meter.add(reading(4, gpu_util_percent=100, energy_counter_j=1300.0))
    assert measured.energy_j is measured.gpu_util_percent is measured.peak_gpu_memory_bytes is None


def test_without_a_counter_power_is_integrated():
    meter = Meter(measured := attempt())
    for seconds, watts in ((0, 100), (2, 200), (3, 200)):
        meter.add(reading(seconds, power_w=watts))
    assert measured.energy_j == 500


@pytest.mark.parametrize(
    ("membership", "files", "limit", "held"),
    [
        (
            "0::/slurm/job_7/step_0/task_0",
            {
                "slurm/memory.max": "max",
                "slurm/job_7/memory.max": "4000",
                "slurm/job_7/step_0/memory.max": "5000",
                "slurm/job_7/memory.stat": "anon 100\nfile 9000\nshmem 20",
            },
            4000,
            120,
        ),
        (
            "4:cpu:/\n3:memory:/slurm/job_7/step_0\n0::/",
            {
                "memory/memory.limit_in_bytes": "9223372036854771712",
                "memory/slurm/job_7/memory.limit_in_bytes": "4000",
                "memory/slurm/job_7/memory.stat": "shmem 5\ntotal_rss 100\ntotal_shmem 20",
            },
            4000,
            120,
        ),
        ("0::/", {"memory.max": "8000", "memory.stat": "anon 100"}, 8000, None),
        ("", {}, None, None),
    ],
)
def test_cgroups_of_both_versions(tmp_path, membership, files, limit, held):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    group = Cgroup.of(membership, tmp_path)
    assert (group.limit_bytes(), group.job_bytes()) == (limit, held)


@pytest.mark.slow
def test_a_childs_cpu_time_and_memory_are_counted():
    # It works for longer than is asked below, since the kernel rounds CPU time down to its ticks.
    child = "import time\nheld = b'x' * 200_000_000\nwhile time.process_time() < 0.6: pass\ninput()"
    with metering(measured := attempt()):
        while measured.peak_memory_bytes is None:
            time.sleep(0.05)
        wanted, deadline = measured.peak_memory_bytes + 190e6, time.monotonic() + 60
        with subprocess.Popen([sys.executable, "-c", child], stdin=subprocess.PIPE) as process:
            while measured.cpu_s < 0.5 or measured.peak_memory_bytes < wanted:
                assert time.monotonic() < deadline, measured
                time.sleep(0.05)
            process.communicate(b"\n")
    assert measured.cpu_s >= 0.5  # It is kept after the child has ended.


@pytest.mark.parametrize("python", ["/no/such/python", "/bin/false", "/bin/echo"])
def test_a_sampler_that_fails_leaves_the_figures_unknown(monkeypatch, python):
    monkeypatch.setattr(sys, "executable", python)
    with metering(measured := attempt()):
        pass
    assert measured.cpu_s is measured.energy_j is None


def test_an_attempt_that_went_silent_was_killed():
    ended = json.loads(subprocess.check_output(["sh", "-c", "echo $$"]))
    assert attempt().outcome == attempt(host="far", pid=ended).outcome == "starting"
    assert attempt(pid=ended).outcome == attempt(host="far", updated=0).outcome == "killed"
    assert attempt(pid=ended, state="finished").outcome == "finished"
