"""The sample browser of 20 models on 12 tasks, at each width."""

import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from evalmake.stages.report.findings import analyse
from large_report import (
    ARABIC,
    BASE,
    BEST,
    HOSTILE,
    LONG_CODE,
    OTHER,
    Task,
    is_right,
    large_findings,
    write_page,
)
from reported_run import scored_run

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("page")]


class Browser:
    def __init__(self, page, address):
        self.page, self.address = page, address
        self.found, self.cards = page.locator("#found"), page.locator("#cards article")

    def go(self, task, **filters):
        self.page.goto(f"{self.address}#samples?{urlencode({'task': task} | filters)}")
        expect(self.page.locator("#task")).to_have_value(task)

    def fits(self):
        return self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.fixture
def browser(tab, width, whole):
    opened = Browser(tab, whole)
    yield opened
    assert opened.fits()


def test_a_long_response_is_whole_and_folded_and_opens_at_a_hit(browser):
    browser.go("long_reasoning")
    expect(browser.cards.first.get_by_text("The answer is 0.")).to_be_visible()
    expect(browser.cards.first.locator("summary")).to_have_text("Reasoning · 51,105 characters")
    expect(browser.cards.first.locator(".reasoning")).to_be_hidden()
    browser.page.fill("#search", "haystack's needle")
    expect(browser.cards).to_have_count(1)
    browser.cards.locator(".reasoning").evaluate("(text) => text.scrollIntoView()")
    expect(browser.cards.locator("mark")).to_be_in_viewport()
    expect(browser.page.locator("#left-out")).to_be_hidden()


def test_search_covers_responses_trims_marks_hits_and_goes_to_an_id(browser):
    page = browser.page
    browser.go("gsm8k")
    expect(browser.cards.first.locator(".prompt.end")).to_have_text("… Q: What is 0 plus 0? A:")
    page.fill("#search", "  profit ")
    expect(browser.found).to_have_text("2 samples.")
    expect(browser.cards.locator("mark")).to_have_text(["Profit", "Profit"])
    page.fill("#search", "shop buys at 3 (")
    expect(browser.found).to_have_text("No samples match.")
    page.fill("#search", "shop buys")
    browser.found.get_by_text("Search everything, and find 200").click()
    expect(browser.found).to_contain_text("1–10 of 200 samples")
    page.fill("#item", " q17")
    expect(browser.cards.locator("header")).to_have_text([re.compile("id q17target 17")])


def test_outcomes_follow_the_metric_shown(browser):
    browser.go("two_scorers", outcome="unparsed")
    expect(browser.page.locator("#metric")).to_have_value("regex:accuracy")
    expect(browser.found).to_contain_text("of 15 samples")  # the table's 75% of 20
    expect(browser.cards.first).to_contain_text("by accuracy correct")
    browser.page.select_option("#metric", "accuracy")
    expect(browser.found).to_have_text("No samples match.")
    browser.go("mmlu", outcome="correct")
    expect(browser.found).to_contain_text(f"of {sum(is_right(BASE, n) for n in range(40))} samples")
    browser.page.select_option("#metric", "accuracy")
    expect(browser.found).to_have_text("No samples match.")


def test_a_pair_shows_the_sample_that_the_filter_asks_for(browser):
    for outcome, wanted in (("correct", True), ("wrong", False)):
        browser.go("aime_2025", other=BEST, direction="all", outcome=outcome)
        items = sum(any(is_right(BASE, n, k) == wanted for k in range(8)) for n in range(20))
        expect(browser.found).to_contain_text(f"{items} items. In all")
        shown = browser.page.locator(".side:first-child > .answer .badge")
        expect(shown).to_have_text([outcome] * min(items, 10))


def test_cards_say_why(browser):
    browser.go("humaneval", outcome="wrong")
    error, extracted = browser.cards.first.locator("dd").all_inner_texts()
    assert error == "AssertionError\n  at: assert add(2, 3) == 5"
    assert extracted.startswith(LONG_CODE) and browser.fits()
    browser.go("ifeval", id="q2")
    expect(browser.cards.locator("dl")).to_have_text("missedpunctuation:no_comma")
    browser.go("judged", outcome="wrong")
    expect(browser.cards.first.locator("dd")).to_contain_text("The sum is off by a long way.")
    browser.go("mmlu", outcome="correct")
    # Their log-likelihoods are -2, -3 and -4.
    expect(browser.cards.first.locator(".probability")).to_have_text(["66.5%", "24.5%", "9.0%"])
    expect(browser.cards.first).to_contain_text("a shade of green picked by accuracy_norm target")


def test_a_count_links_to_its_samples_and_the_address_keeps_the_filters(browser):
    page = browser.page
    browser.go("mmlu")
    page.get_by_text("58% cut off").press("Enter")
    expect(browser.found).to_have_text("1–10 of 116 samples.")
    expect(browser.found).to_be_in_viewport()
    expect(page.locator("#model")).to_have_value(OTHER)
    page.fill("#search", "think")
    page.locator("#pager-bottom").get_by_text("Next").press("Enter")
    expect(browser.found).to_be_in_viewport()
    page.reload()
    expect(browser.found).to_have_text("11–20 of 116 samples.")
    expect(page.locator("#search")).to_have_value("think")
    page.locator("#warnings li", has_text="(scorer regex)").first.get_by_role("link").click()
    expect(browser.found).to_have_text("1–10 of 15 samples.")
    browser.go("gsm8k", model="gone")
    expect(browser.found).to_contain_text("no model “gone”")


def test_a_models_text_stays_text_and_has_no_escapes(browser):
    browser.go("awkward_text", search="e")
    expect(browser.cards.locator("mark").first).to_be_visible()
    browser.page.fill("#search", "")
    texts = browser.cards.locator(".response").all_text_contents()
    assert texts[:3] == [f"{HOSTILE}␛[2J", "One\ntwo `ticks`\nthree", ARABIC]
    assert browser.page.evaluate("window.hit") is None and not browser.page.locator("img").count()


def test_true_counts_are_given_when_samples_are_left_out(tab, width, partial):
    browser = Browser(tab, partial)
    browser.go("gsm8k", other=BEST)
    gaps = [is_right(BASE, item) - is_right(BEST, item) for item in range(200)]
    ahead, behind = gaps.count(1), gaps.count(-1)
    expect(browser.found).to_contain_text(
        f"on this page. In all, they disagree on {ahead + behind} of 200 items: the first is "
        f"better on {ahead}, and the second on {behind}."
    )
    browser.go("gsm8k", model=OTHER, outcome="truncated", search="it's absent")
    expect(browser.found).to_contain_text("No samples on this page match. In all, 116 of 200")
    note = tab.locator("#left-out")
    expect(note).to_contain_text("not searched")
    expect(note).to_contain_text("Raise report.max_samples, now 2,400")
    expect(note).to_contain_text(f"evalmake show {OTHER} gsm8k --search='it'\\''s absent'")
    assert browser.fits()


@pytest.fixture(scope="module")
def seeds(tmp_path_factory):
    """The address of a page of 1 MB: two seeds and a baseline, with a response of 2 MB."""
    scores = {"base": ["1" + " " * 2_000_000, 0, 0], "s1": ["?", 1, 1], "s2": ["?", "?", 1]}
    run = {(model, "t"): [[each] for each in own] for model, own in scores.items()}
    made = scored_run(tmp_path_factory.mktemp("seeds"), run, groups={"s1": "g", "s2": "g"})
    return write_page(analyse(*made), "report.html", max_page_mb=1)


def test_a_text_that_cannot_fit_says_so_in_its_gap_and_under_a_search(tab, width, seeds):
    browser = Browser(tab, seeds)
    browser.go("t")
    expect(browser.cards.locator(".gap").first).to_have_text(
        re.compile(r"leaves out [\d,]+ characters here. Raise report.max_page_mb, now 1\.")
    )
    tab.fill("#search", "absent")
    expect(tab.locator("#left-out")).to_contain_text("left out, and not searched, in 1 sample.")


def test_both_settings_are_named_if_both_leave_something_out(tab, tmp_path):
    run = scored_run(tmp_path, {("m", "t"): [["1" + " " * 2_000_000]] * 2}, max_samples=1)
    Browser(tab, write_page(analyse(*run), "report.html", max_page_mb=1)).go("t")
    expect(tab.locator("#left-out")).to_contain_text(
        "Raise report.max_page_mb, now 1, and report.max_samples, now 1, or run"
    )


def test_a_row_of_seeds_links_to_the_samples_of_all_its_seeds(tab, seeds):
    browser = Browser(tab, seeds)
    browser.go("t")
    tab.get_by_text("50% not graded").click()
    expect(browser.cards.locator(".facts b")).to_have_text(["s1", "s2", "s2"])
    browser.go("t", model="g", other="base")
    expect(browser.found).to_contain_text(
        "3 of 3 items: the first is better on 2, and the second on 1"
    )


def test_models_are_compared_on_tasks_that_have_no_right_answer(tab, tmp_path):
    def sentence(model, item, sample):
        return {"response": "a cat sat on the " + ("rug" if model == BASE and item < 2 else "mat")}

    def surprise(model, item, sample):
        return {"logprob": -12.0 if model == BASE and item < 2 else -6.0}

    target = {"target": "a cat sat on the mat"}
    answers = {"bleu": sentence, "chrf": sentence, "perplexity": surprise, "none": sentence}
    tasks = {name: Task(5, own, {name: {}}, settings=target) for name, own in answers.items()}
    tasks |= {"first": Task(5), "second": Task(5)}
    made = large_findings(tmp_path, tasks, [BASE, BEST], averages={"mean": ["first", "second"]})
    browser = Browser(tab, write_page(made, "report.html"))
    for name in answers:
        browser.go(name, other=BEST)
        leads = "" if name == "none" else ": the first is better on 0, and the second on 2"
        expect(browser.found).to_have_text(
            f"2 items. In all, they disagree on 2 of 5 items{leads}."
        )
        expect(browser.cards.locator("header a")).to_have_text(["q0", "q1"])
    # An average has no samples of its own to link to.
    expect(tab.locator("#results thead th").last).to_contain_text("mean")
    expect(tab.locator("#results td:last-child .score:not([href])")).to_have_count(2)
