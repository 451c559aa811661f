"""What Slurm means when it does not take a job, or does not start it."""

import re

# sbatch's words for a queue that is full, or a controller that is busy. Both pass.
_BUSY = re.compile(
    r"MaxSubmitJob|GrpSubmitJob|temporarily unable to accept|Resource temporarily unavailable"
    r"|Unable to create job record|Unable to contact slurm controller|in standby mode"
    r"|Socket timed out|Zero Bytes were transmitted|Communication connection failure",
    re.IGNORECASE,
)
_LONGEST_JOB = "Lower `shards.time_limit_min`, or `runtime` in the profile"
_SMALLER_JOB = "Lower the model's `gpus`, or `mem_mb` or `cpus_per_task` in the profile"
_OTHER_PLACE = "Check the profile's partition, account, QOS, GPU model and constraint"
# Reasons for which a job waits until someone changes it, or the cluster. See `man squeue`.
_NEVER = {
    r"PartitionTimeLimit|.*MaxWallDurationPerJob.*": (
        f"it asks for more time than is allowed. {_LONGEST_JOB}"
    ),
    r"PartitionNodeLimit|MaxMemPerLimit|.*Max.*Per(Job|Node).*": (
        f"it asks for more than one job may have. {_SMALLER_JOB}"
    ),
    r"PartitionConfig|BadConstraints|Invalid(Account|QOS)|(Account|QOS)NotAllowed|QOSMin.*": (
        f"it cannot run where it was sent. {_OTHER_PLACE}"
    ),
}
_FOR_NOW = {
    r"Priority": "other jobs are ahead of it",
    r"Resources": "it is next, and waits for room",
    r"BeginTime": "it was requeued a moment ago, or has a start time",
    r"JobHeld.*|.*requeued.held": "it is held. `scontrol release` lets it go",
    r"Partition(Down|Inactive)": "its partition is not running jobs",
    r"ReqNodeNotAvail.*|Nodes.required.*|NodeDown|Reservation": (
        "the nodes that it needs are down or reserved"
    ),
    r"(QOS|Assoc).*": "you or your group are at a limit on what may run at once",
}


def is_busy(refusal: str) -> bool:
    """Return whether `sbatch` may take the same job later."""
    return bool(_BUSY.search(refusal))


def can_never_start(reason: str) -> bool:
    return _meaning(_NEVER, reason) is not None


def explain_reason(reason: str) -> str:
    """Return the reason that `squeue` gives for a pending job, with what it means."""
    if never := _meaning(_NEVER, reason):
        return f"{reason}: it can never start, since {never}"
    meaning = _meaning(_FOR_NOW, reason)
    return f"{reason}: {meaning}" if meaning else reason


def _meaning(meanings: dict[str, str], reason: str) -> str | None:
    return next((text for code, text in meanings.items() if re.fullmatch(code, reason)), None)
