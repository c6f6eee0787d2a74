"""A client for the daemon's HTTP server, and a real Prometheus that scrapes it. All on loopback."""

import http.client
import json
import re
import socket
import subprocess
import urllib.parse
from dataclasses import dataclass

from .command import run_slow
from .place import PATIENCE_S, PROJECT

_port_holders = []


def free_port():
    """A port on which a server can listen, and which the kernel will give to no other test."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    _port_holders.append(holder)
    return holder.getsockname()[1]


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode("utf-8")


class Client:
    """Asks 127.0.0.1:`port`, with a bearer token and over TLS if given those."""

    def __init__(self, port, token=None, tls=None):
        self.port, self.token, self.tls = port, token, tls

    def get(self, path, method="GET", headers=None, body=None, **parameters):
        if self.tls:
            connection = http.client.HTTPSConnection("127.0.0.1", self.port, timeout=PATIENCE_S,
                                                     context=self.tls)
        else:
            connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S)
        bearer = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        query = f"?{urllib.parse.urlencode(parameters, doseq=True)}" if parameters else ""
        try:
            connection.request(method, path + query, body, {**bearer, **(headers or {})})
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()

    def status(self, path):
        """None while nothing answers."""
        try:
            return self.get(path).status
        except OSError:
            return None

    def metrics(self):
        """Each sample of /metrics, by its name and labels as they are written."""
        reply = self.get("/metrics")
        assert reply.status == 200, reply.text
        return {name: float(value)
                for name, value in re.findall(r"^([^#].*) (\S+)$", reply.text, re.MULTILINE)}


def prometheus_tool(name):
    """The path of Debian's `prometheus` or `promtool`, which are unpacked and never installed."""
    directory = PROJECT / ".cache" / "prometheus"
    run_slow(PROJECT / "tests" / "fetch-server", "prometheus", directory)
    return directory / name


class Prometheus:
    """A server in `cgroup`, which ends it, that scrapes `port` twice a second."""

    def __init__(self, cgroup, directory, port, token_file):
        self.client = Client(free_port())
        (directory / "prometheus.yml").write_text(json.dumps({
            "global": {"scrape_interval": "500ms"},
            "rule_files": [str(PROJECT / "examples" / "alerts.yml")],
            "scrape_configs": [{"job_name": "hindcast",
                                "authorization": {"credentials_file": str(token_file)},
                                "static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}],
        }))
        cgroup.start(prometheus_tool("prometheus"), f"--config.file={directory}/prometheus.yml",
                     f"--storage.tsdb.path={directory}/data", "--log.level=error",
                     f"--web.listen-address=127.0.0.1:{self.client.port}",
                     stdout=subprocess.DEVNULL)

    def query(self, expression):
        """(labels, value) for each series; none until the server is ready."""
        if self.client.status("/-/ready") != 200:
            return []
        result = json.loads(self.client.get("/api/v1/query", query=expression).body)["data"]
        return [(series["metric"], float(series["value"][1])) for series in result["result"]]
