"""Debian's clickhouse-server on loopback and scratch folders, and a relay that loses replies."""

import contextlib
import http.client
import http.server
import ssl
import subprocess
import threading

from .command import run_slow
from .http import free_port
from .place import PATIENCE_S, PROJECT
from .waiting import wait_until

PROGRAMS = PROJECT / ".cache" / "clickhouse"
CLUSTER = "pair"
PASSWORD = "s3cret: p@ss&word"

CONFIG = """<yandex>
<logger><level>warning</level><log>{home}/log</log></logger>
<listen_host>127.0.0.1</listen_host>
<http_port>{http}</http_port><tcp_port>{tcp}</tcp_port>
<path>{home}/data/</path><tmp_path>{home}/tmp/</tmp_path>
<users_config>{home}/users.xml</users_config>
<mark_cache_size>67108864</mark_cache_size>
<timezone>{zone}</timezone>
<remote_servers><{cluster}>{shards}</{cluster}>
<mirror><shard><weight>3</weight>{replicas}</shard></mirror>
<internal><shard><internal_replication>true</internal_replication>{replicas}</shard></internal>
</remote_servers>
</yandex>"""
REPLICA = "<replica><host>127.0.0.1</host><port>{tcp}</port></replica>"
SHARD = f"<shard><internal_replication>true</internal_replication>{REPLICA}</shard>"
ZONES = "Asia/Kathmandu", "America/New_York"
USER = """<{0}><password>{1}</password><profile>{2}</profile><quota>default</quota>
<networks><ip>127.0.0.1</ip></networks></{0}>"""
USERS = """<yandex>
<profiles><default/><readonly><readonly>1</readonly></readonly></profiles>
<quotas><default/></quotas><users>{}</users>
</yandex>""".format("".join(USER.format(name, password.replace("&", "&amp;"), profile)
                            for name, password, profile in [("default", "", "default"),
                                                            ("shipper", PASSWORD, "default"),
                                                            ("reader", PASSWORD, "readonly")]))


def post(port, path, body, headers=None):
    """Returns the status and the body of the reply."""
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, PATIENCE_S)) as server:
        server.request("POST", path, body, headers or {})
        reply = server.getresponse()
        return reply.status, reply.read()


class Server:
    """One shard, which runs in `cgroup`. The users `shipper` and `reader` have PASSWORD."""

    def __init__(self, home, cgroup):
        self.home = home
        self.cgroup = cgroup
        self.http, self.tcp = free_port(), free_port()
        self.process = None

    def configure(self, shards):
        self.home.mkdir()
        (self.home / "users.xml").write_text(USERS)
        (self.home / "config.xml").write_text(CONFIG.format(
            home=self.home, http=self.http, tcp=self.tcp, cluster=CLUSTER,
            zone=ZONES[shards.index(self)],
            replicas="".join(REPLICA.format(tcp=shard.tcp) for shard in shards),
            shards="".join(SHARD.format(tcp=shard.tcp) for shard in shards)))

    def start(self):
        self.process = self.cgroup.start(
            PROGRAMS / "clickhouse-server", f"--config-file={self.home}/config.xml",
            cwd=self.home, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def wait_until_up(self):
        def answers():
            assert self.process.poll() is None, (self.home / "log").read_text()
            with contextlib.suppress(ConnectionError):
                return self.sql("SELECT 1")

        wait_until(answers, "ClickHouse to answer")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def url(self, user, database=""):
        return f"http://{user}@127.0.0.1:{self.http}/{database}"

    def sql(self, statement):
        status, reply = post(self.http, "/?insert_distributed_sync=1", statement.encode())
        assert status == 200, reply
        return reply.decode().strip()


@contextlib.contextmanager
def cluster(home, cgroup):
    """Two shards that have been started, but may not be up yet.

    They are also the two replicas of the clusters `mirror` and `internal`.
    """
    run_slow(PROJECT / "tests" / "fetch-server", "clickhouse-server", PROGRAMS)
    shards = [Server(home / f"shard-{number}", cgroup) for number in (1, 2)]
    for shard in shards:
        shard.configure(shards)
        shard.start()
    try:
        yield shards
    finally:
        for shard in shards:
            shard.kill()


class Relay(http.server.ThreadingHTTPServer):
    """Passes requests to a server. While `losing`, no insert of samples gets its reply.

    `lost` counts those that the server took all the same. With `newer_version` it simulates
    that one, and keeps in `unsent` the statements that only it would know; `answers` has its
    reply to those that hold a text. With `pair`, a file of a certificate and its key, it speaks
    HTTPS. `last` is the last body that it passed on.
    """

    def __init__(self, server, newer_version=None, pair=None):
        super().__init__(("127.0.0.1", 0), RelayHandler)
        self.scheme = "https" if pair else "http"
        if pair:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(pair)
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.server = server
        self.newer_version = newer_version
        self.unsent = []
        self.answers = {}
        self.last = None
        self.losing = True
        self.lost = 0
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *details):
        self.shutdown()
        super().__exit__(*details)

    def url(self, user):
        return f"{self.scheme}://{user}@127.0.0.1:{self.server_port}"


class RelayHandler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        relay = self.server
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if relay.newer_version and body == b"SELECT version()":
            return self.reply(200, relay.newer_version.encode())
        if relay.newer_version and b"MODIFY TTL" in body:
            relay.unsent.append(body.decode())
            return self.reply(200, b"")
        for text, answer in relay.answers.items():
            if text.encode() in body:
                return self.reply(200, answer.encode())
        relay.last = body
        with contextlib.suppress(ConnectionError, http.client.HTTPException):
            status, reply = post(relay.server.http, self.path, body, dict(self.headers))
            if relay.losing and status == 200 and "INTO%20samples" in self.path:
                relay.lost += 1
            else:
                self.reply(status, reply)

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
