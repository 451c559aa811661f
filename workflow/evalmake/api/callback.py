"""`evalmake.EvaluateCheckpoints`, a callback for transformers' `Trainer`."""

import atexit
import glob
import os
import secrets
import shlex
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from transformers import TrainerCallback

from evalmake.api.evaluation import PathLike, selection_of
from evalmake.api.launch import Launch, environment, prepare
from evalmake.api.results import Results, load_results
from evalmake.api.selection import Selection, as_name
from evalmake.api.unscored import first_unscored
from evalmake.cluster.driver_job import Submission
from evalmake.cluster.queue import queued_jobs
from evalmake.config.loading import load_shared_settings
from evalmake.errors import ConfigError, EvalmakeError
from evalmake.models.sweeps.holding import hold
from evalmake.models.sweeps.memory import note_seen
from evalmake.system.terminal import say

# What torchrun and accelerate set. An engine that found these would try to join the training.
_OF_TRAINING = (
    *("RANK", "LOCAL_RANK", "GROUP_RANK", "NODE_RANK", "ROLE_", "CROSS_", "MASTER_"),
    *("WORLD_SIZE", "LOCAL_WORLD_SIZE", "GROUP_WORLD_SIZE"),
    *("TORCHELASTIC_", "ACCELERATE_", "FSDP_"),
)
_OF_ITS_JOB = ("SLURM_", "SRUN_", "CUDA_VISIBLE_DEVICES")


class EvaluateCheckpoints(TrainerCallback):  # type: ignore[misc]
    """Evaluates each checkpoint that a Trainer saves, in other processes, while training goes on.

    It runs `evalmake watch` on this machine's `gpus`, or as a Slurm job if `submit` is true or is
    a list of flags for `evalmake submit`. Up to `hold` checkpoints keep their weights until they
    are evaluated, whatever `save_total_limit` says. The other arguments are those of `evaluate`.
    """

    def __init__(
        self,
        tasks: Any = None,
        *,
        gpus: Sequence[int | str] | None = None,
        submit: bool | Sequence[str] = False,
        hold: int = 8,
        config: PathLike | Sequence[PathLike] | None = None,
        limit: int | None = None,
        output: PathLike | None = None,
        profile: str | None = None,
        **settings: Any,
    ) -> None:
        if isinstance(gpus, str | int) or isinstance(submit, str):
            raise ConfigError('`gpus` and `submit` take lists, such as [7] and ["--partition=cpu"]')
        self._selection = selection_of((), tasks, config, limit, settings)
        self._gpus, self._submit, self._most_held = gpus, submit, hold
        self._output, self._profile = Path(output) if output else None, profile
        self._launch: Launch | None = None  # It stays None in all processes but the first.
        self._process: subprocess.Popen[bytes] | None = None
        self._has_saved = False

    def on_train_begin(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        if args.save_strategy == "no":
            raise ConfigError("this Trainer saves no checkpoints. Set its `save_strategy`")
        if (
            args.device.type == "cuda"
            and self._gpus is None
            and not (self._submit or self._profile)
        ):
            raise ConfigError(
                "an engine would take the memory of the GPUs that train. Give EvaluateCheckpoints "
                "`gpus=[N]` for others, `gpus=[]` for the CPU, or `submit=True` for Slurm"
            )
        if not state.is_world_process_zero:
            return
        selection, self._pattern = _with_sweep(self._selection, Path(args.output_dir), given)
        self._launch = prepare(selection, self._output)
        self._log = self._launch.layout.log("watch", "snakemake")
        self._log.parent.mkdir(parents=True, exist_ok=True)
        self._ended = self._log.with_name(f"{secrets.token_hex(4)}.ended").absolute()
        self._start()
        atexit.unregister(self._at_exit)
        atexit.register(self._at_exit)
        say(f"evalmake: scores go to {self._launch.layout.results}/, and the log is {self._log}")
        if self._submit and self._process:
            self._process.wait()
            self._keep_going(may_retry=False)

    def on_save(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        saved = Path(args.output_dir, f"checkpoint-{state.global_step}")
        if not (self._launch and saved.absolute().match(os.path.abspath(self._pattern))):  # noqa: PTH100
            return
        self._has_saved = True
        try:
            note_seen(str(saved), saved)
            hold(f"{glob.escape(args.output_dir)}/checkpoint-*", str(saved), self._most_held)
            self._keep_going()
        except OSError as error:  # Nothing here may end the training.
            say(f"evalmake: {saved} may be deleted before it is evaluated: {error}")

    def on_train_end(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        if self._launch:
            with suppress(OSError):
                self._ended.touch()
                self._keep_going()

    def wait(self) -> Results | None:
        """Wait for the last checkpoint's scores, and return all. Other ranks get None at once."""
        if not (self._launch and self._process):
            return None
        self._ended.touch()
        code: int | None = self._process.wait()
        if self._submit and not code and (job := Submission.latest()):
            while (code := job.exit_code()) is None and job.job_id in queued_jobs():
                time.sleep(2)
            code = job.exit_code()
        if code != 0 and (failure := self._failure()):
            raise EvalmakeError(failure)
        return load_results(self._launch.layout.results)

    def _start(self) -> None:
        assert self._launch
        words = ["--configfile", *map(str, self._launch.files), f"--until-file={self._ended}"]
        words += [f"--profile={self._profile}"] if self._profile else []
        env = {k: v for k, v in environment().items() if not k.startswith(_OF_TRAINING)}
        if self._submit:
            job = env.get("SLURM_ARRAY_JOB_ID") or env.get("SLURM_JOB_ID")
            words += [f"--until-job={job}"] if job else []
            words = ["submit", "--watch", *words, *([] if self._submit is True else self._submit)]
            env = {
                k: v for k, v in env.items() if k == "SLURM_CONF" or not k.startswith(_OF_ITS_JOB)
            }
        else:
            words = ["watch", *words, f"--until-process={os.getpid()}", "--every=2"]
            if self._gpus is not None:
                env["CUDA_VISIBLE_DEVICES"] = ",".join(map(str, self._gpus))
        self._words = words
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "evalmake", *words],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=env,
                start_new_session=True,  # Ctrl-C is for the training.
            )

    def _keep_going(self, may_retry: bool = True) -> None:
        """Say so if the watcher has died or was refused, and start it again."""
        if self._process and self._process.poll():
            last = self._log.read_text("utf-8", errors="replace").strip().rpartition("\n")[2]
            say(f"evalmake: `evalmake {shlex.join(self._words)}` is not running. {last}")
            if may_retry:
                self._start()

    def _at_exit(self) -> None:
        """Stay until the last scores are in: the end of a Slurm job would end its processes."""
        with suppress(OSError):
            self._ended.touch()
        if self._has_saved and not self._submit and self._process and self._process.poll() is None:
            say("evalmake: waiting for the last scores. Ctrl-C leaves that to the background")
            with suppress(KeyboardInterrupt):
                if self._process.wait() and (failure := self._failure()):
                    say(f"evalmake: {failure}")

    def _failure(self) -> str | None:
        """Return why the watcher failed, or None if it lacked only sweeps that have not begun."""
        assert self._launch
        try:
            problem = first_unscored(self._launch, self._pattern)
        except EvalmakeError as error:
            problem = str(error)
        return problem and f"evaluation failed: {problem}. See `evalmake status` and {self._log}"


def _with_sweep(selection: Selection, folder: Path, given: dict[str, Any]) -> tuple[Selection, str]:
    """Return the selection with a Trainer's checkpoints as its model, and the glob of those.

    If the config has them, its entry is used. If nothing else is chosen, so is all the config.
    """
    known = load_shared_settings(selection.own_files).models
    for name, model in known.items():
        pattern = Path(os.path.abspath(model.path or ""))  # noqa: PTH100
        is_of_folder = Path(os.path.abspath(folder)).match(str(pattern.parent))  # noqa: PTH100
        if is_of_folder and pattern.name.startswith("checkpoint") and glob.has_magic(pattern.name):
            chosen = selection if selection.is_whole_config else replace(selection, models=[name])
            return chosen, str(pattern)
    name = as_name(folder.absolute().name)
    entry = {"path": f"{glob.escape(str(folder))}/checkpoint-*"}
    if given.get("processing_class") is None and (origin := given["model"].config.name_or_path):
        entry["tokenizer"] = origin  # The checkpoints will have none.
    models = [(f"{name}_new" if name in known else name, entry)]
    return replace(selection, models=models), entry["path"]
