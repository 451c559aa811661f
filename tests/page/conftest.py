"""The large report, made once, and a browser to read it in."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from large_report import large_findings, write_page
from needs import need


@pytest.fixture(scope="package")
def findings(tmp_path_factory):
    need(shutil.which("bwrap"), "bubblewrap")
    return large_findings(tmp_path_factory.mktemp("large"))


@pytest.fixture(scope="package")
def whole(findings):
    """The address of the page with every sample."""
    return write_page(findings, "report.html")


@pytest.fixture(scope="package")
def partial(findings):
    """The address of a page that has room for a fifth of the samples."""
    return write_page(findings, "partial.html", max_samples=2400)


@pytest.fixture(scope="module")
def chromium():
    program = need(shutil.which("chromium-headless-shell") or shutil.which("chromium"), "Chromium")
    expect.set_options(timeout=20_000)  # for a busy machine
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def tab(chromium):
    """One tab for a module's tests, which fail if it raises an error or asks for another file."""
    page, faults = chromium.new_page(), []
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda asked: asked.is_navigation_request() or faults.append(asked.url))
    yield page
    assert not [fault for fault in faults if not fault.startswith("data:")]


@pytest.fixture(scope="module", params=[390, 1280, 1920])
def width(request, tab):
    tab.set_viewport_size({"width": request.param, "height": 900})
    return request.param
