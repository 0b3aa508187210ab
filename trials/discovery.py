"""Making every stream on this machine visible to a recorder that has no config of its own.

An LSL program searches its own machine by sending a query to one UDP port on loopback. Every outlet listens on that
port, but the system hands each packet to only one of them. So a stock LabRecorder sees one stream of a session's three,
unless multicast reaches the others, and outlets that are confined to this machine do not listen to multicast.

Each outlet also answers queries on a port of its own. So howsure listens on the shared port in place of its outlets,
and passes every query on to all of those ports. No packet leaves loopback.
"""

import socket
import sys
import threading
import time
import uuid
from contextlib import suppress
from typing import NamedTuple
from xml.etree import ElementTree

LOOPBACK = "127.0.0.1"
QUERY_START = b"LSL:shortinfo"
MAX_PACKET_BYTES = 65_535
QUERY_INTERVAL = 0.25  # seconds until a search asks again


class Ports(NamedTuple):
    """The UDP ports of LSL's discovery.

    Attributes:
        shared: The one to which queries are sent. liblsl calls it `MulticastPort`.
        own: Those from which each outlet takes one. liblsl sets them with `BasePort` and `PortRange`.
    """

    shared: int
    own: range


class Relay:
    """Passes each query that reaches the shared port on to every outlet on this machine, until the process ends.

    Several processes may each have a relay. Whichever of them gets a query passes it on to the outlets of all.
    """

    def __init__(self, ports: Ports) -> None:
        self.ports = ports
        self._outlet_ports = frozenset(ports.own) - {ports.shared}

    def start(self) -> None:
        """Begin to listen. If another program holds the port for itself, do nothing: `howsure check` reports that."""
        listener = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if sys.platform == "darwin":  # where sharing a port takes both options
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        try:
            listener.bind((LOOPBACK, self.ports.shared))
        except OSError:
            listener.close()
            return
        threading.Thread(target=self._pass_on_queries, args=[listener], daemon=True).start()

    def include(self, port: int) -> None:
        """Pass queries on to this port too. An outlet takes a random port when all the usual ones are in use."""
        self._outlet_ports |= {port}

    def _pass_on_queries(self, listener: socket.socket) -> None:
        # A second socket sends, because Windows reports each closed port as an error of the sender's next read.
        with listener, socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
            sender.bind((LOOPBACK, 0))
            while True:
                packet = listener.recv(MAX_PACKET_BYTES)
                if not packet.startswith(QUERY_START):
                    continue
                # The query names the port for the replies, so the outlets answer the searcher directly.
                for port in self._outlet_ports:
                    with suppress(OSError):
                        sender.sendto(packet, (LOOPBACK, port))


def search_like_a_recorder(source_ids: set[str], shared_port: int, seconds: float) -> set[str]:
    """Search this machine as a recorder with no config does, by asking on the shared port alone.

    Our own liblsl cannot stand in for one, because it is told to try every outlet's port.

    Args:
        source_ids: Those of the streams to look for.
        shared_port: See `Ports`.
        seconds: How long to go on while some are missing.

    Returns:
        The source IDs that were found.
    """
    wanted = " or ".join(f"source_id='{source_id}'" for source_id in sorted(source_ids))
    query_id = uuid.uuid4().hex.encode()
    found: set[str] = set()
    deadline = time.monotonic() + seconds
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as searcher:
        searcher.bind((LOOPBACK, 0))
        searcher.settimeout(QUERY_INTERVAL)
        reply_port = searcher.getsockname()[1]
        query = b"%s\r\n%s\r\n%d %s\r\n" % (QUERY_START, wanted.encode(), reply_port, query_id)
        while found != source_ids and time.monotonic() < deadline:
            searcher.sendto(query, (LOOPBACK, shared_port))
            found |= _read_replies(searcher, query_id)
    return found


def _read_replies(searcher: socket.socket, query_id: bytes) -> set[str]:
    """The source IDs in the replies that arrive before the socket falls silent."""
    source_ids = set()
    while True:
        try:
            reply = searcher.recv(MAX_PACKET_BYTES)
        except ConnectionResetError:  # Windows's way of saying that nothing listens on the port
            continue
        except TimeoutError:
            return source_ids
        replied_to, _, description = reply.partition(b"\r\n")
        if replied_to == query_id:
            source_ids.add(ElementTree.fromstring(description).findtext("source_id", ""))
