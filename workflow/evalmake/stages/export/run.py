"""Write what one cell exports."""

from functools import partial
from pkgutil import resolve_name

from evalmake.stages.export.dataset import write_dataset
from evalmake.stages.export.spec import DatasetSpec, Exported, Submission
from evalmake.stages.workspace import Workspace
from evalmake.tasks.registry import SOURCES


def run(spec: DatasetSpec, work: Workspace) -> Exported:
    work.read(spec.scores)
    (model, task), scored = work.names, spec.scored
    samples, shots = work.layout.samples(model, task), work.read(scored.items).shots
    opening_tag = work.read(scored.responses).reasoning_tags(scored.scoring.reasoning_tags)[0]
    messages_of = None
    if function := SOURCES[spec.source].messages:
        messages_of = partial(
            resolve_name(function), mode=spec.arrangement.mode, system=spec.system
        )
    for form in spec.forms:
        file = work.layout.dataset(model, task, form)
        counts = write_dataset(
            samples,
            scored.items.table,
            shots,
            form,
            file,
            spec.arrangement,
            opening_tag,
            messages_of,
        )
        work.watch([file])
        work.note([f"{file}: " + ", ".join(f"{n:,} {name}" for name, n in counts.items())])
    if spec.submission:
        _submit(spec, spec.submission, work)
    return Exported()


def _submit(spec: DatasetSpec, submission: Submission, work: Workspace) -> None:
    model = work.read(submission.model).model if submission.model else None
    config = work.read(spec.scored.responses).decoding | {
        "engine": model and model.engine,
        "dtype": model and model.dtype,
        "quantization": model and model.quantization,
        "tensor_parallel_size": model and model.gpus,
    }
    folder = work.layout.submission(submission.benchmark, *work.names)
    write = resolve_name(str(SOURCES[submission.benchmark].submission))
    write(folder, config | submission.config, work.layout.samples(*work.names), submission.column)
    work.watch(sorted(folder.iterdir()))
