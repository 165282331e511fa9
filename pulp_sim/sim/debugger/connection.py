"""Packets of GDB's remote protocol, over a socket that only this machine can reach."""

import contextlib
import re
import select
import socket

from pulp_sim.support.errors import Error

HOST = "127.0.0.1"
PACKET_LIMIT = 1 << 14
_INTERRUPT = b"\x03"
_PACKET = re.compile(rb"\$([^$#]*)#([0-9a-fA-F]{2})")
_PARTIAL = re.compile(rb"\$[^$#]*(#[0-9a-fA-F]?)?")
_SECONDS_FOR_A_PACKET = 10  # once it has begun
_MOST_DAMAGED = 3  # in a row


class Disconnected(Exception):
    """The client has left, or has sent what no GDB would."""


class Connection:
    def __init__(self, port: int) -> None:
        try:
            self._server = socket.create_server((HOST, port))
        except OSError as error:
            raise Error(f"cannot listen on {HOST}:{port}: {error.strerror}") from None
        self.port: int = self._server.getsockname()[1]
        self._client: socket.socket | None = None
        self._received, self._last_sent = b"", b""
        self.acknowledges = True

    @property
    def is_open(self) -> bool:
        return self._client is not None

    def accept(self, seconds: float | None) -> bool:
        self._server.settimeout(seconds)
        with contextlib.suppress(OSError):
            self._client = self._server.accept()[0]
            self._client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._received, self.acknowledges = b"", True
        return self.is_open

    def drop(self) -> None:
        if self._client:
            self._client.close()
        self._client = None

    def close(self) -> None:
        self.drop()
        self._server.close()

    def _read(self, seconds: float | None) -> None:
        assert self._client
        try:
            self._client.settimeout(seconds)
            more = self._client.recv(PACKET_LIMIT)
        except OSError as error:
            raise Disconnected(error.strerror or "it fell silent in the middle of a packet") from None
        if not more:
            raise Disconnected("it closed the connection")
        self._received += more

    def _write(self, content: bytes) -> None:
        assert self._client
        try:
            self._client.settimeout(_SECONDS_FOR_A_PACKET)
            self._client.sendall(content)
        except OSError as error:
            raise Disconnected(error.strerror or "it does not read") from None

    def receive(self) -> str:
        damaged = 0
        while True:
            if self._received[:1] == b"-":
                self._write(self._last_sent)
            if self._received[:1] in (b"+", b"-", _INTERRUPT):
                self._received = self._received[1:]
            elif packet := _PACKET.match(self._received):
                self._received, is_whole = (
                    self._received[packet.end() :],
                    sum(packet[1]) % 256 == int(packet[2], 16),
                )
                self._write((b"+" if is_whole else b"-") * self.acknowledges)
                if is_whole:
                    return packet[1].decode("latin-1")
                if (damaged := damaged + 1) == _MOST_DAMAGED or not self.acknowledges:
                    raise Disconnected("its packets have wrong checksums")
            elif self._received and not (
                _PARTIAL.fullmatch(self._received) and len(self._received) <= PACKET_LIMIT + 4
            ):
                raise Disconnected("it does not speak GDB's protocol")
            else:
                self._read(_SECONDS_FOR_A_PACKET if self._received else None)

    def send(self, text: str) -> None:
        body = re.sub(rb"[#$}*]", lambda byte: bytes([ord("}"), byte[0][0] ^ 0x20]), text.encode("latin-1"))
        self._last_sent = b"$%s#%02x" % (body, sum(body) % 256)
        self._write(self._last_sent)

    def is_interrupted(self) -> bool:
        """While the program runs, GDB sends nothing but Ctrl-C."""
        if self._client and select.select([self._client], [], [], 0)[0]:
            self._read(_SECONDS_FOR_A_PACKET)
        if (waiting := self._received.lstrip(b"+"))[:1] not in (b"", _INTERRUPT):
            raise Disconnected("it does not speak GDB's protocol")
        self._received = waiting[1:]
        return bool(waiting)
