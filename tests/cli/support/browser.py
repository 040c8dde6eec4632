"""Drives a headless Chromium through its DevTools pipe, with real mouse and key events."""
import base64
import json
import os
import select
import shutil
import signal
import subprocess

TIME_LIMIT = 120
PROGRAM = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--remote-debugging-pipe"]

KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27}


class Browser:
    """Chromium exits when its pipe closes, so it cannot outlive the tests."""

    def __init__(self, profile_folder):
        flags = FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else [])
        # It takes commands on descriptor 3 and answers on 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", PROGRAM, *flags,
             f"--user-data-dir={profile_folder}"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, start_new_session=True)
        self.received = b""
        self.events = []
        self.last_id = 0
        self.session = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Runtime", "Network", "Log":
            self.call(f"{domain}.enable")

    def close(self):
        self.process.stdin.close()
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        self.process.stdout.close()

    def receive(self):
        while b"\0" not in self.received:
            assert select.select([self.process.stdout], [], [], TIME_LIMIT)[0], "Chromium is silent"
            more = self.process.stdout.read(1 << 20)
            assert more, "Chromium has exited"
            self.received += more
        text, self.received = self.received.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self.last_id += 1
        request = {"id": self.last_id, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self.receive()).get("id") != self.last_id:
            pass
        assert "error" not in message, message
        return message["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, path, scheme="light", width=1100, height=900):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def problems(self):
        """All that the page threw, logged or showed in a dialog, but for hints on speed."""
        self.evaluate("0")
        return [params for method in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled",
                                      "Log.entryAdded", "Page.javascriptDialogOpening")
                for params in self.seen(method)
                if params.get("entry", {}).get("source") != "rendering"]

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                           awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})]"
                             ".filter(e => !e.hidden).map(e => e.textContent)")

    def mouse(self, kind, point, clicks=0, **more):
        self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", x=point[0], y=point[1],
                  clickCount=clicks, **more)

    def drag(self, start, end, shift=False):
        held = dict(button="left", modifiers=8 if shift else 0)
        self.mouse("Pressed", start, 1, **held)
        self.mouse("Moved", end, **held)
        self.mouse("Released", end, 1, **held)

    def click(self, point, times=1):
        for count in range(1, times + 1):
            self.mouse("Pressed", point, count, button="left")
            self.mouse("Released", point, count, button="left")

    def click_on(self, selector, index=0):
        self.click(self.evaluate(f"""(() => {{
            const element = document.querySelectorAll({json.dumps(selector)})[{index}];
            element.scrollIntoView({{block: "center"}});
            const box = element.getBoundingClientRect();
            return [box.x + box.width / 2, box.y + box.height / 2];
        }})()"""))

    def swipe(self, *fingers):
        """Each finger is its start and its end."""
        for step in range(9):
            self.call("Input.dispatchTouchEvent", type="touchMove" if step else "touchStart",
                      touchPoints=[{"x": x + (to_x - x) * step / 8, "y": y + (to_y - y) * step / 8}
                                   for (x, y), (to_x, to_y) in fingers])
        self.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])

    def clipboard(self):
        """What a paste gives."""
        self.evaluate("document.body.appendChild(document.createElement('textarea')).focus()")
        self.call("Input.dispatchKeyEvent", type="keyDown", commands=["paste"])
        return self.evaluate("document.body.removeChild(document.activeElement).value")

    def press(self, *keys, shift=False):
        for key in keys:
            text = {"Enter": "\r"}.get(key, key if len(key) == 1 else "")
            for kind in "keyDown", "keyUp":
                self.call("Input.dispatchKeyEvent", type=kind, key=key, text=text,
                          windowsVirtualKeyCode=KEY_CODES.get(key, 0), modifiers=8 if shift else 0)

    def screenshot(self):
        size = self.call("Page.getLayoutMetrics")["cssContentSize"]
        return base64.b64decode(self.call("Page.captureScreenshot", captureBeyondViewport=True,
                                          clip={**size, "scale": 1})["data"])

    def print_to_pdf(self):
        return base64.b64decode(self.call("Page.printToPDF", paperWidth=8.27, paperHeight=11.69,
                                          preferCSSPageSize=True)["data"])
