"""The config that a subcommand works on."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from evalmake.config.experiment import SharedSettings
from evalmake.config.loading import DEFAULT_FILE, load_config, load_shared_settings
from evalmake.data.pins import Pins
from evalmake.system.layout import Layout

if TYPE_CHECKING:
    from evalmake.pipeline.drivers import Driver
    from evalmake.pipeline.run import Run


def add_config_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--configfile",
        nargs="+",
        type=Path,
        metavar="FILE",
        help=f"the config (default: {DEFAULT_FILE})",
    )


def config_files(args: Namespace) -> list[Path]:
    return list(args.configfile or [DEFAULT_FILE])


def open_run(args: Namespace) -> "Run":
    """Return the config's steps, to look at. Nothing is run."""
    from evalmake.pipeline.run import Run

    config = load_config(config_files(args))
    return Run(config, layout_of(config.experiment), Pins())


def run_of(driver: "Driver") -> "Run":
    """Return the steps of a driver's config, as its files are now. Nothing is fetched."""
    from evalmake.pipeline.run import Run

    config = load_config(list(map(Path, driver.config_files)), driver.overrides)
    return Run(config, Layout(Path(driver.results)), Pins(read_only=True))


def add_score_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--score",
        action="store_true",
        help="score all answers so far, also with a scorer that is slow or runs code",
    )


def results_layout(args: Namespace) -> Layout:
    """Return where the results are. It reads only `pathvars`, so it works without a config."""
    return layout_of(load_shared_settings(args.configfile))


def layout_of(settings: SharedSettings) -> Layout:
    from evalmake.pipeline.compat import results_folder

    return Layout(results_folder(settings.pathvars))
