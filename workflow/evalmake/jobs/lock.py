"""Write the lock. If the run was made from one, say whether it is reproduced."""

from evalmake.config.yaml_file import write_yaml
from evalmake.jobs.spec import Spec
from evalmake.receipts import Receipt, watching
from evalmake.stages.lock.checks import differences
from evalmake.stages.lock.contents import locked
from evalmake.system.imports import arrow_without_pandas

_HEADING = "The config with everything resolved and pinned. Run it with `--configfile`."


def run(spec: Spec) -> Receipt:
    arrow_without_pandas()
    wanted, path = spec.wanted, spec.layout.lock
    now, verdict = locked(spec.layout, wanted["config"], wanted["code"]), ""
    if wanted["earlier"]:
        found = differences(wanted["earlier"], now["lock"])
        verdict = "\n  ".join(["This run DIFFERS from its lock:", *found])
        verdict = verdict if found else "This run reproduces its lock: every response and score."
    if not wanted["is_config"]:
        write_yaml(path, now, _HEADING)
    return {"verdict": verdict, "watch": watching([path])}
