"""Debian's Firefox, driven by its own Marionette protocol. Playwright needs a patched build."""

import json
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
LEFT, END = "\ue012", "\ue010"  # WebDriver's codes
# It chooses a free port on loopback, and reaches no other host.
PREFERENCES = 'user_pref("marionette.port", 0);\nuser_pref("network.dns.disabled", true);\n'


class Page:
    def __init__(self, stream):
        self._stream = stream
        self._read()  # the greeting

    def _read(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))

    def send(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        *_, error, result = self._read()
        assert not error, error
        return result.get("value")

    def find(self, selector):
        [element] = self.send("FindElement", using="css selector", value=selector).values()
        return element

    def click(self, selector):
        self.send("ElementClick", id=self.find(selector))

    def text(self, selector):
        return self.send("GetElementText", id=self.find(selector))

    def press(self, key):
        strokes = [{"type": each, "value": key} for each in ("keyDown", "keyUp")]
        self.send("PerformActions", actions=[{"type": "key", "id": "keys", "actions": strokes}])


@contextmanager
def firefox_at(path, profile):
    (profile / "user.js").write_text(PREFERENCES)
    command = FIREFOX, "--headless", "--marionette", "--no-remote", "--profile", profile
    port = profile / "MarionetteActivePort"
    with subprocess.Popen(command) as process:
        try:
            deadline = time.monotonic() + 90
            while not (port.exists() and port.read_text()):
                assert time.monotonic() < deadline, "Firefox did not start."
                time.sleep(0.1)
            with (
                socket.create_connection(("127.0.0.1", int(port.read_text())), 90) as connection,
                connection.makefile("rwb") as stream,
            ):
                page = Page(stream)
                page.send("NewSession")
                page.send("Navigate", url=path.as_uri())
                yield page
        finally:
            process.terminate()
