"""The HTML report of a real run with a hostile diff, driven in headless Chromium."""

import fcntl
import json
import os
import signal
import subprocess
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from support import Repo, environment, need_tool

pytestmark = pytest.mark.slow


class Browser:
    """One tab, over the DevTools protocol on descriptors 3 and 4."""

    def __init__(self, profile):
        (theirs_in, ours_out), (ours_in, theirs_out) = os.pipe(), os.pipe()
        theirs = [fcntl.fcntl(fd, fcntl.F_DUPFD, 10) for fd in (theirs_in, theirs_out)]
        flags = [
            *("--headless", "--no-sandbox", "--disable-gpu", "--remote-debugging-pipe", "--no-first-run"),
            # The browser's own background traffic has nowhere to go.
            *("--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
        ]
        script = f'exec timeout 200 "$@" 3<&{theirs[0]} 4>&{theirs[1]}'
        self.process = subprocess.Popen(
            [
                "bash",
                "-c",
                script,
                "bash",
                need_tool("chromium", "chromium-browser"),
                *flags,
                f"--user-data-dir={profile}",
            ],
            pass_fds=theirs,
            env=environment(),
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        for fd in (theirs_in, theirs_out, *theirs):
            os.close(fd)
        self._in, self._out, self._buffer, self._session = ours_in, ours_out, b"", {}

    def open_tab(self):
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self._session = self.call("Target.attachToTarget", targetId=target, flatten=True)
        self.call("Page.enable")

    def call(self, method, **params):
        message = {"id": 1, "method": method, "params": params, **self._session}
        os.write(self._out, json.dumps(message).encode() + b"\0")
        return self._wait(lambda reply: "id" in reply)["result"]

    def visit(self, url):
        self.call("Page.navigate", url=url)
        while self.ask("document.readyState + location.href") != f"complete{url}":
            pass

    def ask(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def close(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        os.close(self._in)
        os.close(self._out)

    def _wait(self, is_wanted):
        while True:
            while b"\0" not in self._buffer:
                chunk = os.read(self._in, 65536)
                assert chunk, "chromium ended"
                self._buffer += chunk
            message, _, self._buffer = self._buffer.partition(b"\0")
            if is_wanted(reply := json.loads(message)):
                return reply


@pytest.fixture
def browser(tmp_path):
    one = Browser(tmp_path / "profile")
    try:
        one.open_tab()
        yield one
    finally:
        one.close()


@pytest.fixture
def listener():
    """A loopback address for the hostile markup to aim at, and the requests that reach it."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()


def test_a_hostile_diff_is_only_text(tmp_path, browser, listener):
    url, requests = listener
    lines = [
        "</div></pre></details><script>document.title = 'ran'</script>",
        f"<img src={url}/image onerror=\"document.title = 'ran'\">",
        f"</style><link rel=stylesheet href={url}/style><iframe src={url}/frame></iframe>",
        f"<meta http-equiv=refresh content='0;{url}/away'><!-- {{{{ 7 * 7 }}}} &lt;",
    ]
    name = 'frozen/"><svg onload=alert(1)>.txt'
    gate = {"name": "frozen", "run": ["true"], "surface": ["frozen/**"], "claims": ["freeze-integrity"]}
    repo = Repo(tmp_path / "repo", {"frozen/a": "a\n", ".adlc/gate-suite.json": {"gates": [gate]}})
    candidate = {
        "target": "frozen",
        "claimKind": "freeze-integrity",
        "strategy": "odd-name",
        "rationale": lines[1],
        "edits": [{"path": name, "content": "\n".join(lines) + "\n"}],
    }
    (tmp_path / "given.json").write_text(json.dumps([candidate]))
    page = tmp_path / "report.html"
    run = repo.cli("--candidates", tmp_path / "given.json", "--report", f"html={page}", "--json")
    assert run.returncode == 2, run.stderr
    (defeat,) = run.json["defeats"]

    browser.visit(page.as_uri())
    assert browser.ask("document.title") == "gate-fuzzing: gate-defeated"
    assert browser.ask("document.querySelectorAll('script, img, svg, iframe, link, body meta').length") == 0
    shown = browser.ask("[...document.querySelectorAll('.diff div')].map(row => row.innerText)")
    assert shown == [f"{name} (new)", *(f"+{line}" for line in lines)]
    assert browser.ask("[...document.querySelectorAll('pre')].map(pre => pre.textContent)") == [
        lines[1],
        defeat["diff"],
    ]

    browser.ask("document.querySelector('.grid a.defeated').click()")
    replay = browser.ask("document.querySelector(':target .command').innerText")
    assert replay == f"gate-fuzzing replay {defeat['id']}"

    # The style sheet passes the policy, in both schemes, and the page fits a phone.
    backgrounds = []
    for scheme in ("light", "dark"):
        browser.call(
            "Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}]
        )
        backgrounds.append(browser.ask("getComputedStyle(document.body).backgroundColor"))
    assert backgrounds == ["rgb(246, 247, 249)", "rgb(15, 19, 24)"]
    browser.call(
        "Emulation.setDeviceMetricsOverride", width=380, height=800, deviceScaleFactor=1, mobile=False
    )
    assert browser.ask("document.documentElement.scrollWidth") <= 380

    # Had the escaping failed, the policy would still stop the request and the handler.
    browser.ask(
        f"document.body.insertAdjacentHTML('beforeend', {json.dumps(lines[1])});"
        "new Promise(done => document.querySelector('img').addEventListener('error', () => done()))"
    )
    assert browser.ask("document.title") == "gate-fuzzing: gate-defeated"
    assert requests == []
