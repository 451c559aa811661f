"""Slurm signals a job's processes one after another, so a child may die before its parent knows."""

import time

_SIGNALS_APART_S = 1


def wait_for_own_signal() -> None:
    """Call it when a child has died, before blaming that on a sample and storing the verdict."""
    time.sleep(_SIGNALS_APART_S)
