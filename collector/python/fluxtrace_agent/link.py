"""The connection to Go: DAP messages both ways, and records sent in batches as DAP events.

A record is text, laid out as collector/wire.go says. Records wait in a file that both processes
share, so that Go can still read the last ones after a crash.
"""

import builtins
import mmap
from _thread import RLock
from binascii import b2a_base64
from collections.abc import Callable
from io import BufferedReader, BufferedWriter, FileIO
from os import _exit
from typing import Any

# Tests mock built-ins too. A function looks them up where its module pointed when it was defined.
globals()["__builtins__"] = dict(vars(builtins))


def escape(text: str) -> str:
    """Make text safe to stand in a record, whose separators are the characters 0 to 4."""
    if text.isprintable():
        return text
    for code in (3, 0, 1, 2, 4):
        text = text.replace(chr(code), f"\3{code}")
    return text


class Link:
    def __init__(self, socket: int) -> None:
        self._lock = RLock()
        self._batch = 0
        self._connect(socket)

    def _connect(self, socket: int) -> None:
        self._in = BufferedReader(FileIO(socket, "r", closefd=False))
        self._out = BufferedWriter(FileIO(socket, "w", closefd=False))

    def begin(self, socket: int, spool: int) -> None:
        """Go on over a run's own socket, and start to take its records."""
        self._connect(socket)
        self._spool = mmap.mmap(spool, 0)
        self.append: Callable[[bytes], object] = self._spool.write
        self._open_batch()

    def sendall(self, data: bytes) -> None:
        """Block until Go has room for data: this is the back-pressure."""
        with self._lock:
            try:
                self._out.write(data)
                self._out.flush()
            except OSError:
                _exit(70)  # Go is gone, and nobody would end this process.

    def add_command(self, command: Any) -> None:
        """Send one of pydevd's messages, as its writer thread would."""
        with self._lock:
            command.send(self)

    def receive(self) -> bytes:
        header = self._in.readline()
        if not header:
            _exit(70)
        self._in.readline()
        return self._in.read(int(header.partition(b":")[2]))

    def event(self, name: bytes, body: bytes) -> None:
        message = b'{"seq":0,"type":"event","event":"%b","body":%b}' % (name, body)
        self.sendall(b"Content-Length: %d\r\n\r\n%b" % (len(message), message))

    def record(self, text: str) -> None:
        try:
            self.append(text.encode())
        except ValueError:  # The spool is full, or the text has a lone surrogate.
            self.flush(text.encode("utf-8", "surrogatepass"))

    def note(self, kind: str, *fields: str) -> None:
        """Record something that is no event: a test boundary, a child process or a gap."""
        self.record("\1".join([kind, *map(escape, fields)]) + "\2")

    def flush(self, last: bytes = b"") -> None:
        with self._lock:
            spool = self._spool
            spool.seek(0, 2)  # Other threads now find it full, and queue at the lock.
            size = spool.find(b"\0", 0)
            batch = spool[: size if size >= 0 else None]
            self.event(b"batch", b'"%b"' % b2a_base64(batch + last, newline=False))
            spool[: len(batch)] = bytes(len(batch))
            self._open_batch()

    def _open_batch(self) -> None:
        self._batch += 1
        number = b"#\1%d\2" % self._batch
        self._spool[: len(number)] = number
        self._spool.seek(len(number))

    def mute(self) -> None:
        """Record nothing more: the run is over, or this is a process that a test forked."""
        self.append = len
        self.flush = lambda last=b"": None  # type: ignore[method-assign]
