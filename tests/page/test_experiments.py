"""The page of the grid and of the ablation in config/examples/."""

from statistics import fmean, stdev

import pytest
from playwright.sync_api import expect

import paper_examples

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("page")]


def reported(make, folder):
    run, rights = make(folder)
    run.report()
    return (folder / "results/report.html").as_uri(), rights


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    return reported(paper_examples.grid, tmp_path_factory.mktemp("grid"))


@pytest.fixture(scope="module")
def ablation(tmp_path_factory):
    return reported(paper_examples.ablation, tmp_path_factory.mktemp("ablation"))


def test_the_grid_has_its_average_its_deviations_and_its_choices(tab, grid):
    address, rights = grid
    tab.goto(address)
    chosen = ["low@seed1-checkpoint-1000", "low@seed2-checkpoint-500"]
    seeds = [50 * sum(rights[m, task].mean() for task in ("gsm8k", "math500")) for m in chosen]
    first_row = tab.locator(".overview tbody tr").first.locator("td")
    expect(first_row.last).to_have_text(f"{fmean(seeds):.1f} ± {stdev(seeds):.1f}")
    expect(tab.locator(".overview thead th").last).to_contain_text("320 items")
    expect(tab.locator("#results")).to_contain_text("The mean of GSM8K, MATH-500")
    tab.get_by_role("link", name="See which").click()
    choice = tab.locator("#selection tbody tr").first
    expect(choice).to_be_in_viewport()
    expect(choice).to_contain_text("lr1e-5 low@seed1 checkpoint-1000", use_inner_text=True)
    first_row.first.locator(".score").click()
    expect(tab.locator("#cards article").first).to_contain_text(chosen[0])


def test_the_ablation_has_its_figures_and_tables_and_fits(tab, width, ablation):
    address, rights = ablation
    tab.goto(address)
    expect(tab.locator(".overview thead .title").last).to_have_text("GSM8K")
    section = tab.locator("#variants")
    expect(section.locator("svg")).to_have_count(2)
    gap = rights["smol", "terse,fewshot.n=0"].mean() - rights["smol", "plain,fewshot.n=5"].mean()
    last_row = section.locator("table").first.locator("tr").last
    expect(last_row.locator("td").nth(1)).to_contain_text(f"{100 * gap:+.1f}")
    expect(section.locator("table").last).to_contain_text("3 variants at fewshot.n=0")
    expect(section).to_contain_text("changes with the variant")
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
