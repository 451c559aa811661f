"""The working directory's config, and the CPU stages that say what it asks of the store."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import dataclass, replace

from evalmake.api.launch import Launch, prepare, run_quietly
from evalmake.api.selection import Selection
from evalmake.cli.settings import config_files
from evalmake.data.pins import Pins
from evalmake.pipeline.run import Run
from evalmake.stages.plan.other_limits import Asked
from evalmake.stages.plan.spec import PLAN_JUDGES, PREVIEW, Plan
from evalmake.stages.render.spec import RENDER


@dataclass(frozen=True, slots=True)
class Preview:
    """A config's steps and its plan, after the CPU stages have run and before any generation."""

    run: Run
    plan: Plan

    def cells(self) -> Iterator[Asked]:
        """Yield what each rendered cell asks for.

        A judge's cells are rendered only by a run, since they depend on the answers.
        """
        results = self.run.results()
        for step in self.run.graph.of_stage(RENDER):
            if step.receipt in self.run.current:
                model, rendered = results.read(step.spec.model).model, results.read(step.output)
                yield Asked(step.names, step.output.table, model, rendered.salt, rendered.converses)


def preview(args: Namespace) -> Preview:
    """Return the plan of the whole config that a subcommand was given."""
    return preview_of(prepare(Selection(config_files(args))))


def preview_of(launch: Launch, profile: str | None = None) -> Preview:
    """Run the stages before generate through Snakemake, so that a real run reuses them."""
    command = replace(launch, is_whole_config=False).command(profile, [PREVIEW.name])
    run_quietly(command, launch.layout.log("preview", "snakemake"))
    run = Run(launch.config, launch.layout, Pins())
    plan = run.results().read(run.step(PREVIEW.name).output)
    plan.notices.extend(run.notices())
    if run.graph.of_stage(PLAN_JUDGES):
        plan.notices.append("A judge's requests are not counted: they depend on the answers.")
    return Preview(run, plan)
