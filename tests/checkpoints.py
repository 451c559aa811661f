"""Save and delete a sweep's checkpoints as a trainer does, in the working directory."""

import json
import os
import shutil
import time
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from evalmake.models.contents import own_digests
from evalmake.models.sweeps import memory

PATTERN = "runs/checkpoint-*"


def path_of(step):
    return f"runs/checkpoint-{step}"


def save(step, seed=0, log=None, save_steps=None):
    """`log` is the losses so far, for a Trainer's state. The weights differ by step and seed."""
    folder = Path(path_of(step))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text('{"model_type": "llama"}')
    (folder / "optimizer.pt").write_bytes(b"large")
    save_file({"weight": np.array([step, seed], np.float32)}, folder / "model.safetensors")
    now = time.time_ns()  # A file system's own clock may give two saves one time.
    os.utime(folder / "model.safetensors", ns=(now, now))
    if log is not None:
        state = {"log_history": [{"loss": loss} for loss in log], "save_steps": save_steps}
        (folder / "trainer_state.json").write_text(json.dumps(state | {"global_step": step}))


def fingerprint(*steps):
    """Remember checkpoints, as the fingerprint stage does."""
    for path in map(path_of, steps):
        folder = Path(path)
        stand_in = memory.keep_small_files(folder, [])
        memory.remember(path, folder, memory.Remembered.of(folder), own_digests(folder), stand_in)


def delete(*steps):
    for step in steps:
        shutil.rmtree(path_of(step))
