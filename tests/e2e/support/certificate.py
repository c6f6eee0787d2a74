"""Certificates for servers on loopback."""

import ssl

from .command import run


def make_certificate(directory):
    """Replaces the files `certificate` and `pair`, which has the key too.

    Returns a client's context that trusts the new one alone.
    """
    run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
        "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1",
        "-keyout", directory / "new", "-out", directory / "certificate")
    context = ssl.create_default_context(cafile=directory / "certificate")
    with open(directory / "new", "a") as both:
        both.write((directory / "certificate").read_text())
    (directory / "new").rename(directory / "pair")
    return context
