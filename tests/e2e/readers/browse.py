"""Opens a page in headless Chromium, and prints the value of each expression as a line of JSON.

usage: browse.py BROWSER PAGE EXPRESSION...
It fails if the page asks for anything but itself, or makes the browser complain.
"""

import json
import os
import pathlib
import signal
import subprocess
import sys
import tempfile
import time

DEADLINE_S = 180
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --window-size=1200,900 --remote-debugging-pipe"""


class Browser:
    """Speaks the DevTools protocol, which Chromium takes on descriptors 3 and 4."""

    def __init__(self, program, profile):
        flags = FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0)
        command = [program, *flags, f"--user-data-dir={profile}", "about:blank"]
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self.unread = b""
        self.events = []
        self.session = {}

    def receive(self):
        while b"\0" not in self.unread:
            more = self.process.stdout.read1()
            assert more, "the browser ended"
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(message))
        return self.events[-1]

    def call(self, method, **params):
        request = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while "id" not in (reply := self.receive()):
            pass
        assert "result" in reply and "exceptionDetails" not in reply["result"], reply
        return reply["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, url):
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Network", "Log":
            self.call(domain + ".enable")
        self.call("Page.navigate", url=url)
        loaded = "location.protocol == 'file:' && document.readyState == 'complete'"
        while not self.evaluate(loaded):
            time.sleep(0.05)

    def evaluate(self, expression):
        reply = self.call(
            "Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True
        )
        return reply["result"].get("value")

    def close(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


def main():
    url = pathlib.Path(sys.argv[2]).resolve().as_uri()
    signal.signal(signal.SIGALRM, lambda *_: sys.exit("the browser did not answer in time"))
    signal.alarm(DEADLINE_S)
    browser = Browser(sys.argv[1], tempfile.mkdtemp(dir="."))
    try:
        browser.open(url)
        for expression in sys.argv[3:]:
            value = browser.evaluate(expression)
            print(json.dumps(value, separators=(",", ":"), ensure_ascii=False))
        asked = [event["request"]["url"] for event in browser.seen("Network.requestWillBeSent")]
        assert asked == [url], asked
        assert not browser.seen("Log.entryAdded"), browser.seen("Log.entryAdded")
    finally:
        browser.close()


main()
