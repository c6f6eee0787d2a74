"""A server on loopback that accepts whatever is posted, as ClickHouse accepts an insert."""

import contextlib
import http.server
import threading


@contextlib.contextmanager
def sink(replies=None, refusal=None):
    """Gives the server, whose `posts` are the bodies so far. `replies` has an answer for some;
    a `refusal` is the answer to all."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            server.posts.append(body)
            self.send_response(404 if refusal else 200)
            self.end_headers()
            self.wfile.write(refusal or (replies or {}).get(body, b""))

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
