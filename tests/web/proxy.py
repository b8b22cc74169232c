"""A reverse proxy that serves the service under a prefix."""

import threading
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PREFIX = "/ml"
HOP_BY_HOP_HEADERS = {"connection", "keep-alive", "transfer-encoding"}


@contextmanager
def start_prefix_proxy(port):
    """Yield a URL ending in /ml/ that leads to the root of `port`. Other paths get a 404."""

    class Handler(BaseHTTPRequestHandler):
        def handle(self):
            with suppress(ConnectionError):  # A browser may abandon a request.
                super().handle()

        def forward_request(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            if not self.path.startswith(f"{PREFIX}/"):
                self.send_error(404)
                return
            headers = {k: v for k, v in self.headers.items() if k.lower() not in HOP_BY_HOP_HEADERS}
            with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as upstream:
                upstream.request(
                    self.command, self.path.removeprefix(PREFIX), body or None, headers
                )
                response = upstream.getresponse()
                content = response.read()
            self.send_response_only(response.status)
            for name, value in response.getheaders():
                if name.lower() not in HOP_BY_HOP_HEADERS:
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = forward_request

        def log_message(self, *arguments):
            pass

    class Proxy(ThreadingHTTPServer):
        request_queue_size = 64

    with Proxy(("127.0.0.1", 0), Handler) as proxy:
        thread = threading.Thread(target=proxy.serve_forever, args=(0.02,))
        thread.start()
        try:
            yield f"http://127.0.0.1:{proxy.server_port}{PREFIX}/"
        finally:
            proxy.shutdown()
            thread.join()
