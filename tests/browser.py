"""Opens a report in the system's Chromium, with the network out of reach."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright


@contextmanager
def opened(index, width=1400):
    """Yields the page. Fails if it loads anything but itself, or logs an error."""
    found = (shutil.which(name) for name in ("chromium", "chromium-browser", "google-chrome"))
    chromium = os.environ.get("FUTEXLAB_CHROMIUM") or next(filter(None, found), None)
    if not chromium:
        pytest.skip("needs Chromium on PATH, or FUTEXLAB_CHROMIUM")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-gpu", "--disable-quic"]
        )
        page = browser.new_page(viewport={"width": width, "height": 900}, offline=True)
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda log: log.type == "error" and errors.append(log.text))
        page.goto(index.as_uri())
        yield page
        browser.close()
    assert [url for url in requests if not url.startswith("data:")] == [index.as_uri()]
    assert errors == []


def assert_sound(page, index):
    """The page fits its window, its ids are unique and its links lead somewhere."""
    assert page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")
    ids = page.eval_on_selector_all("[id]", "all => all.map(e => e.id)")
    assert len(ids) == len(set(ids))
    for link in page.eval_on_selector_all("a", "all => all.map(e => e.getAttribute('href'))"):
        assert link[1:] in ids if link.startswith("#") else (index.parent / link).is_file(), link
    assert page.locator("script, img").count() == 0
    assert page.eval_on_selector_all(".plot", _CUT_OFF_UNSAID) == []


_CUT_OFF_UNSAID = """plots => plots.filter(plot => {
    const frame = plot.querySelector(".scroll");
    const hint = getComputedStyle(plot.querySelector("figcaption"), "::after").content;
    return frame.scrollWidth > frame.clientWidth && hint == "none";
}).map(plot => plot.id)"""


_LABELS = """svg => {
    const frame = svg.getBoundingClientRect(), scale = frame.width / svg.viewBox.baseVal.width;
    const labels = [...svg.querySelectorAll("text")].filter(e => e.textContent.trim()).map(e => {
        const box = e.getBoundingClientRect(), matrix = e.getCTM();
        const pixels = parseFloat(getComputedStyle(e).fontSize) * scale;
        return {text: e.textContent, box, pixels, slanted: Math.abs(matrix.a * matrix.b) > 0.01};
    });
    const faults = [];
    labels.forEach(({text, box, pixels, slanted}, index) => {
        if (pixels < 8) faults.push(`${text}: ${pixels.toFixed(1)} px`);
        if (box.left < frame.left - 1 || box.right > frame.right + 1 ||
            box.top < frame.top - 2 || box.bottom > frame.bottom + 2)
            faults.push(`${text}: clipped`);
        for (const {text: name, box: other} of labels.slice(0, index)) {
            const across = Math.min(box.right, other.right) - Math.max(box.left, other.left);
            const down = Math.min(box.bottom, other.bottom) - Math.max(box.top, other.top);
            // A line's box has some room above and below its letters.
            if (across > 1 && down > pixels / 4 && !slanted)
                faults.push(`${text}: overlaps ${name}`);
        }
    });
    return faults;
}"""


def label_faults(svg):
    """The labels of a figure that are too small, cut off or on top of each other as shown."""
    return svg.evaluate(_LABELS)
