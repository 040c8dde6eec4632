"""Drives a headless Firefox through Marionette, with real mouse and key events."""
import base64
import json
import os
import shutil
import signal
import socket
import subprocess
import time

from browser import TIME_LIMIT

PROGRAM = shutil.which("firefox-esr") or shutil.which("firefox")
PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True,
               "network.captive-portal-service.enabled": False,
               "network.connectivity-service.enabled": False}
KEYS = {"Enter": "\ue006", "Escape": "\ue00c", "ArrowRight": "\ue014", "ArrowDown": "\ue015"}


class Firefox:
    def __init__(self, profile):
        (profile / "user.js").write_text("".join(
            f"user_pref({json.dumps(name)}, {json.dumps(value)});\n"
            for name, value in PREFERENCES.items()))
        self.process = subprocess.Popen(
            ["timeout", "-s", "KILL", str(2 * TIME_LIMIT), PROGRAM, "--headless", "--marionette",
             "--no-remote", "--profile", profile], env={**os.environ, "HOME": str(profile)},
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True)
        port = profile / "MarionetteActivePort"
        while not (port.exists() and port.read_text()):
            assert self.process.poll() is None, "Firefox has exited"
            time.sleep(0.1)
        with socket.create_connection(("127.0.0.1", int(port.read_text())), TIME_LIMIT) as link:
            self.stream = link.makefile("rwb")
        self.receive()
        self.call("NewSession")
        self.call("SetWindowRect", width=1100, height=1400)

    def close(self):
        self.stream.close()
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def receive(self):
        length = b""
        while (byte := self.stream.read(1)) != b":":
            assert byte, "Firefox has exited"
            length += byte
        return json.loads(self.stream.read(int(length)))

    def call(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert not error, error
        return result.get("value")

    def open(self, path):
        self.call("Navigate", url=path.as_uri())

    def evaluate(self, expression):
        """The page's own eval is forbidden, but it may run a script element."""
        return self.call("ExecuteScript", args=[expression], script="""
            const script = document.createElement("script");
            script.textContent = `document.currentScript.title = JSON.stringify(${arguments[0]})`;
            document.head.append(script);
            return JSON.parse(script.title);""")

    def drag(self, start, end):
        moves = [{"type": "pointerMove", "x": round(x), "y": round(y)} for x, y in (start, end)]
        self.call("PerformActions", actions=[{"type": "pointer", "id": "mouse", "actions": [
            moves[0], {"type": "pointerDown", "button": 0},
            moves[1], {"type": "pointerUp", "button": 0}]}])

    def press(self, *keys):
        self.call("PerformActions", actions=[{"type": "key", "id": "keys", "actions": [
            {"type": kind, "value": KEYS.get(key, key)}
            for key in keys for kind in ("keyDown", "keyUp")]}])

    def print_to_pdf(self):
        return base64.b64decode(self.call("Print", page={"width": 21, "height": 29.7}))
