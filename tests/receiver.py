"""A local HTTP endpoint that records what it is sent."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


@contextmanager
def receiver(answer=lambda body: 200):
    """`answer` gets the JSON body, and returns a status, or a status, a body (JSON, or bytes) and perhaps headers."""
    calls = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            if len(body) < int(self.headers["content-length"]):  # Its sender was killed.
                return
            result = answer(json.loads(body))
            status, content, headers = (*result, {})[:3] if isinstance(result, tuple) else (result, None, {})
            calls.append(
                SimpleNamespace(body=body, json=json.loads(body), headers=dict(self.headers), status=status)
            )
            content = content if isinstance(content, bytes) else json.dumps(content).encode()
            with suppress(OSError):
                self.send_response(status)
                self.send_header("content-type", "application/json")
                self.send_header("content-length", str(len(content)))
                self.send_header("location", "/elsewhere")
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

        def log_message(self, *args):
            pass

    with _Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}/hook", calls=calls)
        finally:
            server.shutdown()
