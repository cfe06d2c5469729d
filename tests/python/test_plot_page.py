"""The plots in headless Chromium, driven by real mouse and key events through its DevTools pipe."""

import json
import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pytest

Run = Callable[..., Any]
ODD = ["</script><script>window.ran=1</script>", "<img/src=x/onerror=window.ran=1>", "<!--", "&amp;", "=1+1"]
WORDS = ["king", "kingdom", *ODD, *(f"w{number}" for number in range(30))]


class Browser:
    def __init__(self, profile: Path) -> None:
        chromium = next(
            filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
        )
        assert chromium, "install Chromium"
        flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--window-size=1200,900"]
        # It reads commands on descriptor 3 and answers on 4.
        redirect = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh"]
        self.process = subprocess.Popen(
            [*redirect, chromium, *flags, "--remote-debugging-pipe", f"--user-data-dir={profile}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.events: list[str] = []
        self.tab: dict[str, str] = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.tab = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Network"):
            self.call(f"{domain}.enable")

    def receive(self) -> Any:
        assert self.process.stdout
        text = bytearray()
        while (byte := self.process.stdout.read(1)) != b"\0":
            assert byte, "Chromium has ended"
            text += byte
        message = json.loads(text)
        self.events.append(message.get("method"))
        return message

    def call(self, method: str, **params: object) -> Any:
        assert self.process.stdin
        self.process.stdin.write(
            json.dumps({"id": 1, "method": method, "params": params, **self.tab}).encode() + b"\0"
        )
        self.process.stdin.flush()
        while "id" not in (message := self.receive()):
            pass
        return message["result"]

    def open(self, path: Path) -> None:
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while "Page.loadEventFired" not in self.events:
            self.receive()

    def value(self, expression: str) -> Any:
        """Its value once the page has been drawn."""
        drawn = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
        script = f"{drawn}.then(() => {expression})"
        answer = self.call("Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True)
        assert "exceptionDetails" not in answer and "Runtime.exceptionThrown" not in self.events, answer
        return answer["result"].get("value")

    def texts(self, selector: str) -> Any:
        return self.value(f"[...document.querySelectorAll('{selector}')].map((node) => node.textContent)")

    def mouse(self, kind: str, x: float, y: float, **more: object) -> None:
        self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", x=x, y=y, **more)


@pytest.fixture(scope="module")
def model(tmp_path_factory: pytest.TempPathFactory) -> Path:
    path = tmp_path_factory.mktemp("plot") / "model"
    rows = np.random.default_rng(1).normal(size=(len(WORDS), 5))
    path.write_text(
        "".join(" ".join([word, *map(str, row)]) + "\n" for word, row in zip(WORDS, rows, strict=True))
    )
    return path


@pytest.fixture(scope="module")
def browser(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Browser]:
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.process.terminate()
    browser.process.communicate()


@pytest.fixture
def page(w2v: Run, model: Path, browser: Browser, tmp_path: Path) -> Browser:
    w2v("plot", model, "-o", tmp_path / "map.html", "--title", ODD[0])
    browser.open(tmp_path / "map.html")
    return browser


def test_words_stay_text_and_nothing_is_fetched(page: Browser) -> None:
    assert set(ODD) <= set(page.texts("text"))
    assert page.texts("h1") == [ODD[0]]
    assert page.value("[window.ran, document.images.length]") == [None, 0]
    assert page.events.count("Network.requestWillBeSent") == 1


def test_hovering_shows_a_word_s_neighbours(w2v: Run, model: Path, page: Browser) -> None:
    page.mouse("Moved", *page.value("place(0)"))
    assert page.texts("h2") == ["king"]
    assert page.texts("li button") == [hit["word"] for hit in w2v("similar", model, "king", "-k", 8)]


def test_dragging_pans_and_the_wheel_zooms_about_the_pointer(page: Browser) -> None:
    before = np.array(page.value("[place(0), place(1)]"))
    for kind, x, y in [("Pressed", 300, 300), ("Moved", 340, 320), ("Released", 340, 320)]:
        page.mouse(kind, x, y, button="left", clickCount=1)
    panned = np.array(page.value("[place(0), place(1)]"))
    assert np.allclose(panned - before, [40, 20])

    page.mouse("Wheel", 340, 320, deltaX=0, deltaY=-200)
    factors = (np.array(page.value("[place(0), place(1)]")) - [340, 320]) / (panned - [340, 320])
    assert factors.min() > 1.2
    assert np.allclose(factors, factors[0, 0])


def test_search_marks_matches_and_enter_goes_to_the_best(page: Browser) -> None:
    page.value("document.querySelector('input').focus()")
    page.call("Input.insertText", text="KING")
    assert sorted(page.texts("text.marked")) == page.texts("li button") == ["king", "kingdom"]
    page.call("Input.dispatchKeyEvent", type="keyDown", key="Enter", text="\r", windowsVirtualKeyCode=13)
    assert page.texts("h2") == ["king"]
    assert page.value("place(0)") == page.value("[size.width / 2, size.height / 2]")


def test_the_picture_is_well_formed(w2v: Run, model: Path, browser: Browser, tmp_path: Path) -> None:
    w2v("plot", model, "-o", tmp_path / "map.svg")
    browser.open(tmp_path / "map.svg")
    assert browser.texts("parsererror") == []
    assert browser.texts("circle title") == WORDS
