"""The page in headless Chromium. Skipped without Playwright, or a browser on the PATH."""

import re
import shutil

import numpy as np
import pytest

from asr.output.report import write_report

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

# Keeps the samples that the page last sent to the loudspeaker.
LISTENER = """
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (when, from, seconds) {
  const rate = this.buffer.sampleRate;
  const samples = this.buffer.getChannelData(0).slice(from * rate, (from + seconds) * rate);
  window.tell([rate, [...samples]]);
  start.call(this, when, from, seconds);
};
"""


@pytest.fixture(scope="module")
def browser():
    names = "chromium", "chromium-browser", "google-chrome"
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path)


@pytest.fixture
def show(browser, tmp_path):
    """Open a report. The test fails if the page complains, or asks for anything but itself."""
    page, events, out = browser.new_page(offline=True), [], tmp_path / "page.html"
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: message.type == "error" and events.append(message.text))
    page.on("pageerror", lambda error: events.append(error))
    page.add_init_script(LISTENER)

    def open_report(*inputs):
        write_report(inputs[0], out, *inputs[1:])
        page.goto(out.as_uri())
        return page

    yield open_report
    page.close()
    assert events == [out.as_uri()]


def heard(page, action):
    """(Hz, start, end) of each tone that `action` plays, in seconds from the start of playing."""
    page.evaluate("() => { window.told = new Promise((tell) => (window.tell = tell)); }")
    action()
    rate, samples = page.evaluate(
        "Promise.race([window.told, new Promise((_, fail) => setTimeout(fail, 30000))])"
    )
    loud = np.flatnonzero(np.abs(samples) > 0.3)
    found = []
    for run in np.split(loud, np.flatnonzero(np.diff(loud) > rate / 10) + 1):
        peak = np.abs(np.fft.rfft(samples[run[0] : run[-1]], rate)).argmax()
        found.append(pytest.approx((round(peak, -2), run[0] / rate, run[-1] / rate), abs=0.02))
    return found


def word(page, text):
    return page.locator("button.word").filter(has_text=text)


def test_a_click_plays_that_word_and_shows_its_alternatives(show, tones):
    page = show(tones.write())
    expect(page.locator("aside")).to_be_hidden()
    assert heard(page, word(page, "New York").click) == [(500, 0.05, 0.55)]
    assert heard(page, word(page, "bat").click) == [(900, 0.05, 0.55)]
    expect(page.locator("aside .alternatives div")).to_have_text(["cat0.30", "no word0.10"])
    context = heard(page, page.get_by_text("Play in context").click)
    assert context == [(900, 0.5, 1), (1000, 1.5, 2)]


def test_segments_and_speech_without_words_play_whole(show, tones):
    page = show(tones.write())
    segment = heard(page, page.locator("#segments .play").first.click)
    assert segment == [(900, 0.5, 1), (1000, 1.5, 2), (1100, 2.5, 3)]
    assert heard(page, page.locator("#unheard .play").click) == [(1300, 0.5, 1)]
    expect(page.locator(".playing")).to_have_count(0, timeout=30000)


def test_the_keyboard_does_all_of_it(show, tones):
    page = show(tones.write())
    page.locator("#segments .play").first.focus()
    for key in "ArrowDown", "ArrowUp", "ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft":
        page.keyboard.press(key)
    expect(page.locator("aside")).to_contain_text("Z+AO+R+B(OOV)")
    assert heard(page, lambda: page.keyboard.press("Enter")) == [(1000, 0.05, 0.55)]
    page.keyboard.press("Escape")
    expect(page.locator("aside")).to_be_hidden()


def test_doubt_is_shaded_and_each_mark_has_a_sign(show, tones):
    looks = (
        show(tones.write())
        .locator("button .text")
        .evaluate_all("""(texts) => texts.map((text) => [
            Number(getComputedStyle(text).backgroundColor.match(/[\\d.]+/g)[3]),
            ["::before", "::after"].map((part) => getComputedStyle(text, part).content).join(),
        ])""")
    )
    assert np.argsort([shade for shade, _ in looks]).tolist() == [3, 4, 2, 0, 1]
    signs = ["".join(re.findall("≠|OOV|↻|★", content)) for _, content in looks]
    assert signs == ["≠", "OOV", "↻", "", "★"]


def test_markup_stays_text_and_a_narrow_page_does_not_scroll_sideways(show, tones, tmp_path):
    odd = "</script></template></title><img/src=x>\"'&amp;<!--" + "long" * 20
    said = tones.word(odd, 1, 0.5, units=odd, was=odd, word_class=odd)
    said["alternatives"] = [{"text": odd, "probability": 0.5}]
    result = {"id": odd, "text": odd, "audio": odd, "damage": odd, "words": [said]}
    (tmp_path / "said").write_text(f"{odd} word\n")
    page = show(tones.write(result, path=tmp_path / "<img>&amp;.json"), tmp_path / "said")
    page.set_viewport_size({"width": 360, "height": 700})
    page.locator("button.word").click()
    assert page.title() == "<img>&amp;.json – asr report" and not page.locator("img").count()
    assert page.locator("li").inner_text().count(odd) == 4
    assert page.locator("aside").inner_text().count(odd) == 5
    assert page.evaluate("document.documentElement.scrollWidth") == 360
