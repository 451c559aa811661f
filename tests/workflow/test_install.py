"""Installed as a user installs it, away from the checkout."""

import shutil
import site
import subprocess
import sys
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement

from doc_examples import blocks
from project import CHECKOUT, Project

pytestmark = pytest.mark.slow


def output(*command, **how):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **how)
    assert not done.returncode, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path):
    """The checkout's files as a repository of their own, with uncommitted changes too."""
    folder = tmp_path / "source"
    unwanted = shutil.ignore_patterns(".*", "results", "tests", "__pycache__", "*.egg-info")
    shutil.copytree(CHECKOUT, folder, symlinks=True, ignore=unwanted)
    author = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for words in (["init"], ["add", "."], [*author, "commit", "-m", "all"]):
        output("git", *words, cwd=folder)
    return folder


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_init_runs_through_to_a_report(way, source, tmp_path, tiny):
    """The new environment borrows this one's libraries, which are gigabytes, but not evalmake."""
    output(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env")
    python, pip = tmp_path / "env/bin/python", [sys.executable, "-m", "pip"]
    wanted = f"git+{source.as_uri()}"
    if way == "wheel":
        output(*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, source)
        (wanted,) = tmp_path.glob("*.whl")
    output(*pip, "--python", python, "install", "--no-deps", wanted)
    (libraries,) = (tmp_path / "env/lib").glob("*/site-packages")
    (libraries / "borrowed.pth").write_text(site.getsitepackages()[0])
    shutil.rmtree(source)
    project = Project(tmp_path / "my paper", tiny)
    project.config, project.python = None, str(python)
    del project.env["PYTHONPATH"]
    assert str(libraries) in project.script("import evalmake; print(evalmake.__file__)").stdout
    init = [tmp_path / "env/bin/evalmake", "init", "."]
    project.call(init)
    assert "Nothing was written" in project.call(init, fails=True).stderr
    assert (project / "slurm/config.yaml").exists()
    config = project / "config/config.yaml"
    text = config.read_text().replace("HuggingFaceTB/SmolLM2-135M-Instruct", str(tiny / "b"))
    config.write_text(text.replace("HuggingFaceTB/SmolLM2-135M", str(tiny / "a")))
    project.call([python, "-m", "snakemake", "--cores", "2"])
    assert len(project.table()) == 6 and (project / "results/report.html").exists()


def test_as_a_module_of_another_workflow(done):
    (done / "Snakefile").write_text(blocks("docs/architecture.md", "python")[0])
    (done / "config").mkdir()
    (done / "config/evaluation.yaml").symlink_to("../config.yaml")
    shutil.rmtree(done / "results")
    done.config["salt"] = "again"
    done.save()
    run = done.call([done.python, "-m", "snakemake", "--cores", "2"])
    assert run.generated == 12 and "95% interval" in run.stdout


def test_the_conda_environments_ask_for_what_the_package_does():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    cpu, gpu = (
        set(yaml.safe_load((CHECKOUT / f"envs/{name}.yaml").read_text())["dependencies"][-1]["pip"])
        for name in ("cpu", "vllm")
    )
    extras = project["optional-dependencies"]
    jobs_need = {d for d in project["dependencies"] if not d.startswith(("snakemake", "submitit"))}
    assert cpu == {*jobs_need, *extras["loadtest"], *extras["lm-eval"]}
    engine = extras["vllm"][0]  # The others only steer pip past the Slurm plugin.
    assert {engine, *extras["loadtest"]} <= gpu <= {*cpu, engine}


def test_the_newcomers_way_from_a_csv_to_a_score(project, tiny):
    page = "docs/tasks.md"
    (project / "questions.csv").write_text(blocks(page, "csv")[0])
    project.config = yaml.safe_load(blocks(page, "yaml")[0])
    project.config["models"]["smol"] = {"path": str(tiny / "a"), "engine": "transformers"}
    project.config["report"] = {"figures": False}
    assert project.run().generated == 3
    assert project.table()[0]["metric"] == "accuracy"


def test_the_package_accepts_the_versions_that_are_installed_beside_vllm():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    ranges = {each.name: each.specifier for each in map(Requirement, project["dependencies"])}
    lines = (CHECKOUT / "envs/cpu-vllm-tests.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if "==" in line)
    assert "snakemake-executor-plugin-slurm" in pins.keys() & ranges
    assert not [name for name in pins.keys() & ranges if pins[name] not in ranges[name]]
