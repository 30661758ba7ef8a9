"""Caddy on loopback, and a way to reach it by a public name, as if from another machine."""

import base64
import hashlib
import ipaddress
import select
import socket
import ssl
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from tests.servers import _Server
from tests.support import find_program, free_port, missing

# Nothing here changes what Caddy does with a request.
_CONFINEMENT = """{{
	admin off
	default_bind 127.0.0.1
	http_port {http_port}
	https_port {https_port}
	local_certs
	skip_install_trust
	ocsp_stapling off
	grace_period 1s
}}

"""


def caddy_program():
    return find_program("caddy", advice="Install Caddy (`apt-get install caddy`).")


class Caddy(_Server):
    """Serves `caddyfile`, whose site is `name`, with a certificate authority of its own."""

    def __init__(self, caddyfile, name):
        self._caddyfile, self.name = caddyfile, name

    @property
    def authority(self):
        return self.folder / "caddy/pki/authorities/local/root.crt"

    def trust(self):
        return ssl.create_default_context(cafile=self.authority)

    def chromium_flag(self):
        """Chromium looks for the key among the certificates sent, which leave out the root."""
        signer = self.authority.with_name("intermediate.crt").read_bytes()
        key = x509.load_pem_x509_certificate(signer).public_key()
        digest = hashlib.sha256(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo))
        return f"--ignore-certificate-errors-spki-list={base64.b64encode(digest.digest()).decode()}"

    def _prepare(self):
        self.http_port = free_port()
        options = _CONFINEMENT.format(http_port=self.http_port, https_port=self.port)
        (self.folder / "Caddyfile").write_text(options + self._caddyfile)

    def _command(self):
        folders = (f"{name}={self.folder}" for name in ("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"))
        return ["env", "-i", *folders, caddy_program(), "run", "--config=Caddyfile"]

    def _answers(self):
        with (
            suppress(OSError),
            socket.create_connection(("127.0.0.1", self.port)) as plain,
            self.trust().wrap_socket(plain, server_hostname=self.name),
        ):
            return True


def own_address():
    """An address of this machine that Earmark does not count as loopback."""
    up = {name for name, state in psutil.net_if_stats().items() if state.isup}
    for name, addresses in psutil.net_if_addrs().items():
        for family, address, *_ in addresses if name in up else []:
            if family == socket.AF_INET and not ipaddress.ip_address(address).is_loopback:
                return address
    return missing("Give this machine an IPv4 address besides loopback.")


@contextmanager
def relay(caddy, *, source):
    """Yields the URL of a forward proxy that leads to Caddy's site, and nowhere else.

    So no name is looked up, and the site needs no port in its URL. Caddy, on loopback, sees each
    connection come from `source`.
    """

    class Tunnel(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            if self.path != f"{caddy.name}:443":
                self.send_error(403)
                return
            with socket.create_connection(("127.0.0.1", caddy.port), None, (source, 0)) as far:
                self.send_response(200)
                self.end_headers()
                _splice(self.connection, far)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Tunnel) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def _splice(near, far):
    other = {near: far, far: near}
    with suppress(OSError):
        while True:
            for end in select.select(list(other), [], [])[0]:
                if not (data := end.recv(1 << 16)):
                    return
                other[end].sendall(data)
