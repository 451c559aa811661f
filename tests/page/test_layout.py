"""The tables and charts of 20 models on 12 tasks: on a phone, on wide screens and on paper."""

import re
import shutil
import subprocess

import pytest
from marionette_driver import Wait
from marionette_driver.marionette import Marionette
from playwright.sync_api import expect

from large_report import BASE, BEST, MODELS, TASKS
from needs import need

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("page")]

# Scroll a table's frame sideways, and return the text of each cell of its first row that is then
# wholly on the screen, with nothing over it.
IN_VIEW = """([section, left]) => {
  const frame = document.querySelector(`${section} .scroll`);
  frame.scrollIntoView();
  frame.scrollLeft = left;
  const isSeen = (cell) => {
    const box = cell.getBoundingClientRect();
    const onTop = (x) => document.elementFromPoint(x, box.top + 5);
    return cell.contains(onTop(box.left + 2)) && cell.contains(onTop(box.right - 2));
  };
  const cells = [...frame.querySelector("tbody tr").cells];
  return cells.map((cell) => (isSeen(cell) ? cell.innerText : null));
}"""
SCROLLS_SIDEWAYS = (
    "() => document.documentElement.scrollWidth > document.documentElement.clientWidth"
)
# No telemetry, updates or background requests, and no names are looked up.
QUIET_FIREFOX = {
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.region.network.url": "",
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.enabled": False,
    "toolkit.telemetry.unified": False,
}


@pytest.fixture(scope="module")
def page(tab, whole):
    tab.goto(whole)
    return tab


def check_main_table(evaluate, width):
    name, *scores = evaluate(IN_VIEW, ["#results", 0])
    seen = [score for score in scores if score]
    assert name.startswith(BASE) and seen[0].split()[:3] == ["25.5", "[20.0,", "32.0]"]
    assert len(seen) >= 2 if width == 390 else len(seen) == len(TASKS)
    assert evaluate("() => document.querySelector('.overview').offsetWidth") > 0.9 * width
    name, *scores = evaluate(IN_VIEW, ["#results", 10_000])
    assert name.startswith(BASE) and scores[-1]
    assert evaluate("() => window.innerWidth") == width and not evaluate(SCROLLS_SIDEWAYS)


def test_the_main_table_shows_scores_beside_whole_names(page, width):
    check_main_table(page.evaluate, width)


@pytest.fixture
def firefox(tmp_path, monkeypatch):
    program = need(shutil.which("firefox-esr"), "Firefox")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("MOZ_REMOTE_SETTINGS_DEVTOOLS", "1")  # or it ignores `settings.server`
    log = str(tmp_path / "firefox.log")
    driver = Marionette(bin=program, port=0, headless=True, prefs=QUIET_FIREFOX, gecko_log=log)
    try:
        driver.start_session()
        yield driver
    finally:
        driver.cleanup()


def test_the_main_table_in_firefox(firefox, whole, tmp_path):
    def evaluate(function, argument=None):
        return firefox.execute_script(f"return ({function})(arguments[0])", [argument])

    # The page is in a frame, since a window cannot be as narrow as a phone.
    (tmp_path / "frame.html").write_text(f'<iframe src="{whole}" height="900"></iframe>')
    firefox.navigate((tmp_path / "frame.html").as_uri())
    for width in (390, 1280, 1920):
        firefox.switch_to_frame()
        evaluate("(width) => document.querySelector('iframe').width = width", width)
        firefox.switch_to_frame(0)
        Wait(firefox, 20).until(lambda _, width=width: evaluate("() => window.innerWidth") == width)
        check_main_table(evaluate, width)
    evaluate("() => document.querySelector('.fault[href*=truncated]').click()")
    Wait(firefox, 20).until(lambda _: "of 116 samples" in firefox.find_element("id", "found").text)


def test_holms_p_is_in_view_and_rows_keep_their_names(page, width):
    name, _, _, holm, _ = page.evaluate(IN_VIEW, ["#comparisons", 0])
    assert holm == "<0.001"
    name, *_, last = page.evaluate(IN_VIEW, ["#comparisons", 10_000])
    assert name.split() == ["gsm8k", "accuracy", "(%)", MODELS[1]] and last
    name, *_, last = page.evaluate(IN_VIEW, ["#subjects", 10_000])
    assert name.strip() == "high_school_subject_0" and last
    expect(page.locator("#subjects .overflow").first).to_contain_text("21 columns")


def test_each_of_twenty_curves_has_a_panel_with_its_name(page, width):
    panels = page.locator("#pass_at_k figure").first.locator("svg")
    about = panels.evaluate_all(
        """(all) => all.map((svg) => ({
          name: [...svg.querySelectorAll(".name")].map((line) => line.textContent).join(""),
          curves: svg.querySelectorAll(".curve").length,
          box: svg.getBoundingClientRect().toJSON(),
          others: svg.querySelector(".others").getBoundingClientRect().width,
        }))"""
    )
    assert [(each["name"], each["curves"]) for each in about] == [(name, 1) for name in MODELS]
    for each in about:
        assert each["box"]["width"] > 160 and each["box"]["right"] <= width and each["others"] > 80


def test_paper_has_every_column_with_its_rows_names(chromium, whole, tmp_path):
    need(shutil.which("pdftotext"), "pdftotext")
    page = chromium.new_page(viewport={"width": 703, "height": 900})  # A4, less its margins
    page.goto(whole)
    page.pdf(path=tmp_path / "page.pdf", format="A4")
    text = subprocess.check_output(["pdftotext", "-raw", "page.pdf", "-"], cwd=tmp_path, text=True)
    joined = "".join(text.split())
    main, _, rest = joined.partition("Scoreswith95%")
    assert all(task in main for task in TASKS) and main.count(BEST) == 2
    assert len(re.findall(r"\[[0-9.]+,[0-9.]+\]", main)) == len(MODELS) * len(TASKS)
    # The table runs over onto further pages, and each of those names its tasks too.
    assert main.count("gsm8k") == main.count("200items") > 1
    assert "HolmpDetectable" in rest
    subjects = rest.partition("Subjects")[2].partition("Protocol")[0]
    assert len(re.findall(r"\[[0-9.]+,[0-9.]+\]", subjects)) == 2 * 4 * len(MODELS)
    # A browser shrinks what is too wide for the paper, and so would hide the fault.
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator(".on-paper table").count() and not page.evaluate(SCROLLS_SIDEWAYS)
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert not page.locator(".on-paper").count()


def test_a_heading_sorts_the_rows_from_the_keyboard(page):
    first = page.locator("#results tbody th").first
    heading = page.locator("#results").get_by_role("button", name="gsm8k")
    heading.press("Enter")
    expect(first).to_have_text(BEST)
    heading.press("Enter")
    expect(first).to_contain_text(BASE)


def test_each_cells_protocol_is_given_and_a_mixed_column_is_marked(page):
    rows = [row.split() for row in page.locator("#protocol tbody tr").all_inner_texts()]
    assert rows[0][:6] == ["gsm8k", BASE, "completion", "16", "greedy", "512"]
    assert rows[1][:5] == ["gsm8k", "the", "other", "19", "chat"] and len(rows) == len(TASKS) + 1
    expect(page.locator("#results")).to_contain_text(
        "not all run alike on gsm8k. They differ in: mode."
    )


def test_messages_have_no_raw_backticks(page):
    expect(page.locator("#warnings code").first).to_have_text("sampling.max_tokens")
    assert "`" not in "".join(page.locator("section:not(#samples)").all_text_contents())
