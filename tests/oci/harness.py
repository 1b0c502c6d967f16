"""Runs the provider as railcheck does, with a CLI that talks only to this process."""
import http.server
import json
import os
import pathlib
import shutil
import socketserver
import subprocess
import sys
import tempfile
import threading
import unittest
import urllib.parse

import fake_cli
from cloud import TENANCY, Cloud, Refusal, ocid

HERE = pathlib.Path(__file__).resolve().parent
ROOT = HERE.parent.parent
PROVIDER = ROOT / "orchestrator/provision/providers/oci"
CAMPAIGN = "railcheck-0123"


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64


class FakeCliHandler(socketserver.StreamRequestHandler):
    def word(self):
        return b"".join(iter(lambda: self.rfile.read(1) or b"\0", b"\0")).decode()

    def handle(self):
        arguments = [self.word() for _ in range(int(self.word()))]
        self.server.test.starts.append(arguments)
        self.wfile.write("{}\n{}".format(*self.server.test.answer(arguments)).encode())


class ServiceHandler(http.server.BaseHTTPRequestHandler):
    def respond(self):
        url = urllib.parse.urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, page = 200, None
        try:
            reply, page = self.server.test.cloud.request(
                self.command, url.path.split("/")[2:], dict(urllib.parse.parse_qsl(url.query)),
                json.loads(body or "null"))
        except Refusal as refusal:
            status, reply = refusal.status, {"code": refusal.code, "message": str(refusal)}
        text = b"" if reply is None else json.dumps(reply).encode()
        self.send_response(status if text else 204)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(text)))
        if page:
            self.send_header("opc-next-page", page)
        self.end_headers()
        self.wfile.write(text)

    do_GET = do_POST = do_DELETE = respond

    def log_message(self, *_):
        pass


class ProviderTest(unittest.TestCase):
    handler = FakeCliHandler

    def setUp(self):
        self.cloud, self.starts = Cloud(), []
        server = Server(("127.0.0.1", 0), self.handler)
        server.test, self.port = self, server.server_address[1]
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        self.options = {"poll": "0.001", "wait": "120"}
        self.environment = {"PATH": f"{HERE / 'bin'}:{os.environ['PATH']}",
                            "FAKE_OCI_PORT": str(self.port)}

    def answer(self, arguments):
        return fake_cli.answer(self.cloud, arguments)

    def start(self, verb, options=None, **request):
        request = {"campaign": CAMPAIGN, "options": {**self.options, **(options or {})}, **request}
        return subprocess.run([sys.executable, "-S", str(PROVIDER), verb], env=self.environment,
                              input=json.dumps(request), universal_newlines=True, timeout=600,
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def call(self, verb, options=None, **request):
        done = self.start(verb, options, **request)
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout)

    def refused(self, cause, verb, options=None, **request):
        done = self.start(verb, options, **request)
        self.assertEqual((done.returncode, done.stdout), (1, ""), done.stderr)
        self.assertIn(cause, done.stderr)
        self.assertNotIn("Traceback", done.stderr)

    def nodes(self, ids, **options):
        return self.call("resolve", options, ids=ids)["nodes"]


@unittest.skipUnless(shutil.which("oci") and shutil.which("openssl"), "needs oci and openssl")
class RealCliTest(ProviderTest):
    """Oracle's CLI with a key made here. As the proxy too, the stand-in gets whatever it sends."""
    handler = ServiceHandler

    def setUp(self):
        super().setUp()
        home = tempfile.mkdtemp()
        self.addCleanup(shutil.rmtree, home)
        subprocess.run(["openssl", "genrsa", "-out", f"{home}/key", "2048"], check=True,
                       stderr=subprocess.DEVNULL)
        config = pathlib.Path(home, "config")
        config.write_text(f"[STANDIN]\nuser={ocid('user', 'u', '')}\ntenancy={TENANCY}\n"
                          f"key_file={home}/key\nfingerprint={':'.join(['00'] * 16)}\n"
                          "region=us-phoenix-1\n")
        url = f"http://127.0.0.1:{self.port}"
        self.options.update({"endpoint": url, "profile": "STANDIN", "config-file": str(config)})
        self.environment = {"PATH": os.environ["PATH"], "HOME": home, "LC_ALL": "C.UTF-8",
                            "http_proxy": url, "https_proxy": url, "no_proxy": "127.0.0.1"}
