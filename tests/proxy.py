"""A reverse proxy on loopback, which passes WebSockets on too."""

import re
import select
import socket
import socketserver
import threading
from contextlib import suppress

from firmgraph.runtime.ports import LOOPBACK


class ReverseProxy(socketserver.ThreadingTCPServer):
    """Passes all to the port `upstream`. While `host` is set, it puts that in each Host header."""

    daemon_threads = True
    request_queue_size = 64
    upstream = None
    host = None

    def __init__(self):
        super().__init__((LOOPBACK, 0), None)
        threading.Thread(target=self.serve_forever, args=(0.05,)).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, client, _):
        with suppress(OSError), socket.create_connection((LOOPBACK, self.upstream)) as server:
            while True:
                (source, *_), _, _ = select.select([client, server], [], [])
                if not (data := source.recv(1 << 16)):
                    return
                if source is client and self.host:
                    data = re.sub(rb"\r\nHost: [^\r]*", f"\r\nHost: {self.host}".encode(), data)
                (server if source is client else client).sendall(data)
