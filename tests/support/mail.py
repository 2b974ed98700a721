"""A mail server on a real socket."""

import threading
from socketserver import StreamRequestHandler, ThreadingTCPServer

from fcc_workers.local.ports import LOOPBACK


class MailServer(ThreadingTCPServer):
    """Slow to greet: `greeting.clear()`, then `.set()`. It refuses the addresses in `refused`."""

    daemon_threads = True

    def __init__(self):
        super().__init__((LOOPBACK, 0), _Session)
        self.url = f"mailto://{LOOPBACK}:{self.server_address[1]}?from=fcc@example.net"
        self.refused, self.received, self.greeting = set(), [], threading.Event()
        self.greeting.set()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Session(StreamRequestHandler):
    def handle(self):
        self.server.greeting.wait()
        self.wfile.write(b"220 ready\r\n")
        recipients = []
        for line in self.rfile:
            verb, code = line[:4].upper(), 250
            if verb == b"MAIL":
                recipients = []
            elif verb == b"RCPT":
                address = line.decode().partition("<")[2].partition(">")[0]
                if address in self.server.refused:
                    code = 550
                else:
                    recipients.append(address)
            elif verb == b"DATA":
                self.wfile.write(b"354 go on\r\n")
                while self.rfile.readline() not in (b".\r\n", b""):
                    pass
                self.server.received += recipients
            self.wfile.write(b"%d said\r\n" % code)
