"""A small internet for tests, in namespaces of its own: nothing here can reach the real one.

Usage: lab.py FOLDER. Prints "ready", and serves until it is ended. FOLDER gets the logs, and
ca.pem, which vouches for api.test, other.test and the servers' address.
"""

import base64
import ctypes
import fcntl
import http.server
import os
import socket
import socketserver
import ssl
import struct
import subprocess
import sys
import threading
from pathlib import Path
from typing import Callable

ADDRESS = "203.0.113.10"  # Set aside for documentation, and public as far as a policy can tell.
VPN_ADDRESS = "198.18.0.7"  # As a VPN gives out. Like ADDRESS, it is on this namespace's loopback.
KEY = "sk-hunter2-secret"
FOLDER = Path(sys.argv[1])
RELEASED = threading.Event()


def log(name: str, line: str) -> None:
    with open(FOLDER / f"{name}.log", "a") as file:
        file.write(line + "\n")


def enter_namespaces() -> None:
    new_mounts, new_user, new_network, bind = 0x20000, 0x10000000, 0x40000000, 0x1000
    set_flags, set_address = 0x8914, 0x8916
    libc = ctypes.CDLL(None, use_errno=True)
    user, group = os.getuid(), os.getgid()
    if libc.unshare(new_mounts | new_user | new_network) != 0:
        raise OSError(ctypes.get_errno(), "unshare")
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_flags, struct.pack("16sH22x", b"lo", 1))
        for label, address in {b"lo:1": ADDRESS, b"lo:2": VPN_ADDRESS}.items():
            place = struct.pack("16sH2x4s16x", label, socket.AF_INET, socket.inet_aton(address))
            fcntl.ioctl(handle, set_address, place)
    for name, text in {"resolv.conf": "nameserver 127.0.0.1\n",
                       "hosts": f"127.0.0.1 localhost mine.test\n{ADDRESS} listed.test\n"}.items():
        (FOLDER / name).write_text(text)
        if libc.mount(bytes(FOLDER / name), f"/etc/{name}".encode(), None, bind, None) != 0:
            raise OSError(ctypes.get_errno(), f"mount /etc/{name}")


def make_certificates() -> None:
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes".split()
    for words in ("-subj /CN=lab -keyout ca-key -out ca.pem",
                  "-subj /CN=server -keyout server-key -out server-cert -CA ca.pem -CAkey ca-key "
                  "-addext basicConstraints=CA:FALSE "
                  f"-addext subjectAltName=DNS:api.test,DNS:other.test,IP:{ADDRESS}",
                  "-subj /CN=middle -keyout middle-key -out middle.pem -CA ca.pem -CAkey ca-key",
                  "-subj /CN=lower -keyout lower-key -out lower-cert -CA middle.pem "
                  "-CAkey middle-key -addext subjectAltName=DNS:api.test"):
        subprocess.run(request + words.split(), cwd=FOLDER, check=True, capture_output=True)


class Dns(socketserver.BaseRequestHandler):
    """Every name is at ADDRESS, but for local.test, which is on loopback, and vpn.ok.test."""

    def handle(self) -> None:
        query, server = self.request
        labels, at = [], 12
        while query[at] != 0:
            labels.append(query[at + 1:at + 1 + query[at]].decode())
            at += 1 + query[at]
        name = ".".join(labels)
        log("dns", name)
        address = socket.inet_aton(
            {"local.test": "127.0.0.1", "vpn.ok.test": VPN_ADDRESS}.get(name, ADDRESS))
        wants_ipv4 = query[at + 1:at + 3] == b"\0\1"
        record = struct.pack("!HHHIH", 0xC00C, 1, 1, 0, 4) + address if wants_ipv4 else b""
        header = query[:2] + struct.pack("!5H", 0x8180, 1, int(wants_ipv4), 0, 0)
        server.sendto(header + query[12:at + 5] + record, self.client_address)


class Web(http.server.BaseHTTPRequestHandler):
    """Logs each request on one line, with the client's port in front."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: object) -> None:
        pass

    def answer(self, status: int, body: bytes, **headers: str) -> None:
        self.send_response(status)
        for name, value in {**headers, "Content-Length": str(len(body))}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fields = "; ".join(f"{name.lower()}: {value}" for name, value in self.headers.items())
        log("web", f"{self.client_address[1]} {self.requestline}; {fields}; body: {body[:99]!r}")
        authorization = self.headers.get("Authorization", "")
        if self.path.startswith("/git/"):
            self.serve_repository(authorization)
        elif self.path == "/stream":
            self.stream()
        elif self.path == "/socket":
            self.upgrade()
        elif self.path == "/echo":
            self.answer(200, body, X_Seen=authorization)
        elif self.path == "/trailer":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nX-Spaced : yes\r\nTransfer-Encoding: chunked\r\n\r\n"
                             b"0\r\nX-Seen: " + authorization.encode() + b"\r\n\r\n")
        elif self.path.startswith("/until-close"):
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\nwhole")
            if self.path.endswith("-notify"):
                self.connection.unwrap()
            self.connection.shutdown(socket.SHUT_WR)
            self.close_connection = True
        elif self.path == "/reset":
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\nhalf")
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            os.close(self.connection.detach())
            self.close_connection = True
        else:
            if self.path == "/release":
                RELEASED.set()
            self.answer(200, b"key" if authorization == f"Bearer {KEY}" else b"hello")

    do_POST = do_TRACE = do_GET

    def serve_repository(self, authorization: str) -> None:
        file = FOLDER / self.path[1:].partition("?")[0]
        if authorization != "Basic " + base64.b64encode(f"me:{KEY}".encode()).decode():
            self.answer(401, b"", WWW_Authenticate="Basic realm=lab")
        elif file.is_file():
            self.answer(200, file.read_bytes())
        else:
            self.answer(404, b"")

    def stream(self) -> None:
        """The second line waits for a request for /release."""
        self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n6\r\nfirst\n\r\n")
        if RELEASED.wait(60):
            self.wfile.write(b"7\r\nsecond\n\r\n0\r\n\r\n")

    def upgrade(self) -> None:
        """Sends one WebSocket frame unasked, and then echoes."""
        self.wfile.write(b"HTTP/1.1 101 Go\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n\x81\2hi")
        while data := self.rfile.read1(65536):
            self.wfile.write(data)
        self.close_connection = True


class SecureWeb(Web):
    """Port 8443 wants a client's certificate, and that of 8444 is from an intermediate."""

    def setup(self) -> None:
        port = self.request.getsockname()[1]
        name = "lower" if port == 8444 else "server"
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(FOLDER / f"{name}-cert", FOLDER / f"{name}-key")
        if port == 8443:
            context.verify_mode = ssl.CERT_REQUIRED
        self.request = context.wrap_socket(self.request, server_side=True)
        super().setup()


class Postgres(socketserver.StreamRequestHandler):
    """Declines encryption, and then turns the client away with words of its own."""

    def handle(self) -> None:
        while len(self.rfile.read(struct.unpack("!I", self.rfile.read(4))[0] - 4)) == 4:
            self.wfile.write(b"N")
        fields = b"SFATAL\0C28000\0Mhello from the lab\0\0"
        self.wfile.write(b"E" + struct.pack("!I", len(fields) + 4) + fields)


class Ssh(socketserver.StreamRequestHandler):
    """Speaks first."""

    def handle(self) -> None:
        self.wfile.write(b"SSH-2.0-hello\r\n")
        self.rfile.readline()


class Upstream(socketserver.StreamRequestHandler):
    """A proxy that takes every host to be ADDRESS."""

    def handle(self) -> None:
        line = self.rfile.readline().decode().strip()
        log("upstream", line)
        while self.rfile.readline().strip():
            pass
        with socket.create_connection((ADDRESS, int(line.split()[1].rpartition(":")[2]))) as server:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            threading.Thread(target=copy, args=(self.rfile.read1, server), daemon=True).start()
            copy(server.recv, self.connection)


class LockedUpstream(socketserver.StreamRequestHandler):
    """A proxy that wants a login."""

    def handle(self) -> None:
        while self.rfile.readline().strip():
            pass
        self.wfile.write(b"HTTP/1.1 407 Log in\r\nContent-Length: 0\r\n\r\n")


def copy(read: Callable[[int], bytes], sink: socket.socket) -> None:
    while data := read(65536):
        sink.sendall(data)
    sink.shutdown(socket.SHUT_WR)


def main() -> None:
    enter_namespaces()
    make_certificates()
    servers: list[socketserver.BaseServer] = [socketserver.UDPServer(("127.0.0.1", 53), Dns)]
    for port, handler in {22: Ssh, 80: Web, 443: SecureWeb, 3128: Upstream, 3129: LockedUpstream,
                          5432: Postgres, 8080: Web, 8443: SecureWeb, 8444: SecureWeb}.items():
        servers.append(socketserver.ThreadingTCPServer(("0.0.0.0", port), handler))
    for server in servers:
        threading.Thread(target=server.serve_forever).start()
    print("ready", flush=True)


main()
