"""Headless Chromium, driven by real mouse, touch and key events through its DevTools pipe."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path
from typing import Any

Point = tuple[float, float]

FLAGS = ["--headless", "--disable-gpu", "--no-first-run", "--remote-debugging-pipe"]
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, "Home": 36, "ArrowLeft": 37, "ArrowUp": 38}


class Browser:
    def __init__(self, profile: Path) -> None:
        chromium = next(
            filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
        )
        assert chromium, "install Chromium"
        # Its sandbox does not start as root.
        flags = [*FLAGS, *OFFLINE, f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]
        # It reads commands on descriptor 3 and answers on 4.
        redirect = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh"]
        self.process = subprocess.Popen(
            [*redirect, chromium, *flags], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.events: list[str] = []
        self.tab: dict[str, str] = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.tab = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Network"):
            self.call(f"{domain}.enable")

    def close(self) -> None:
        self.process.terminate()
        self.process.communicate()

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

    def call_until(self, event: str, method: str, **params: object) -> None:
        self.events.clear()
        self.call(method, **params)
        while event not in self.events:
            self.receive()

    def open(self, address: str, size: tuple[int, int] = (1100, 700), *, touch: bool = False) -> None:
        """Loads a page afresh, even if only the part after `#` is new."""
        self.call_until("Page.loadEventFired", "Page.navigate", url="about:blank")
        screen = {"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": touch}
        self.call("Emulation.setDeviceMetricsOverride", **screen)
        self.call("Emulation.setTouchEmulationEnabled", enabled=touch)
        self.call_until("Page.loadEventFired", "Page.navigate", url=address)

    def reload(self) -> None:
        self.call_until("Page.loadEventFired", "Page.reload")

    def go(self, steps: int) -> None:
        """Back or forward, within one page."""
        self.value(
            f"new Promise((done) => (addEventListener('popstate', () => done()), history.go({steps})))"
        )

    def value(self, expression: str) -> Any:
        """Its value once the page has been drawn."""
        script = f"new Promise(requestAnimationFrame).then(() => {expression})"
        answer = self.call("Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True)
        assert "exceptionDetails" not in answer and "Runtime.exceptionThrown" not in self.events, answer
        return answer["result"].get("value")

    def each(self, selector: str, expression: str) -> Any:
        """The value of an expression for each `node` that is selected."""
        return self.value(f"[...document.querySelectorAll('{selector}')].map((node) => {expression})")

    def texts(self, selector: str) -> Any:
        return self.each(selector, "node.textContent")

    def boxes(self, selector: str) -> dict[str, dict[str, float]]:
        """Where each text is on the screen."""
        return dict(self.each(selector, "[node.textContent, node.getBoundingClientRect().toJSON()]"))

    def middles(self, selector: str) -> dict[str, Point]:
        boxes = self.boxes(selector).items()
        return {text: (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2) for text, box in boxes}

    def mouse(self, kind: str, at: Point, **more: object) -> None:
        self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", x=at[0], y=at[1], **more)

    def click(self, at: Point) -> None:
        self.drag(at, at)

    def click_twice(self, at: Point, *, touch: bool) -> None:
        """A double click or tap. The events carry their own times, so that a busy machine does not part them."""
        start = time.time()
        for count in (1, 2):
            when = start + 0.15 * count
            if touch:
                # A finger never comes down on the same place.
                finger = {"x": at[0] + 3 * (count - 1), "y": at[1] + 3 * (count - 1)}
                self.call("Input.dispatchTouchEvent", type="touchStart", touchPoints=[finger], timestamp=when)
                self.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[], timestamp=when + 0.03)
            else:
                for kind in ("Moved", "Pressed", "Released"):
                    button = {} if kind == "Moved" else {"button": "left", "clickCount": count}
                    self.mouse(kind, at, timestamp=when, **button)
            self.value("null")

    def drag(self, start: Point, end: Point) -> None:
        self.mouse("Moved", start)
        self.mouse("Pressed", start, button="left", clickCount=1)
        if end != start:
            self.mouse("Moved", end, button="left")
        self.mouse("Released", end, button="left", clickCount=1)

    def wheel(self, at: Point, pixels: float) -> None:
        self.mouse("Wheel", at, deltaX=0, deltaY=pixels)

    def touch(self, *moments: list[Point]) -> None:
        """Puts fingers down at the first places, moves them to the next, and lifts them."""
        kinds = ["touchStart", *["touchMove"] * (len(moments) - 1), "touchEnd"]
        for kind, fingers in zip(kinds, [*moments, []], strict=True):
            places = [{"id": number, "x": x, "y": y} for number, (x, y) in enumerate(fingers)]
            self.call("Input.dispatchTouchEvent", type=kind, touchPoints=places)

    def press(self, *keys: str) -> None:
        """Each key is a character, or one of KEY_CODES."""
        for key in keys:
            event = {"key": key, "windowsVirtualKeyCode": KEY_CODES.get(key, 0)}
            text = "\r" if key == "Enter" else "" if key in KEY_CODES else key
            self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **event)
            self.call("Input.dispatchKeyEvent", type="keyUp", **event)
