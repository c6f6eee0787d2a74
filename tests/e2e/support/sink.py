"""A server on loopback that accepts whatever is posted, as ClickHouse accepts an insert."""

import contextlib
import http.server
import threading


@contextlib.contextmanager
def sink():
    """Gives the server, whose `posts` are the bodies so far."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            server.posts.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
