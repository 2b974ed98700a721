"""A proxy in front of the NBI that misbehaves on request."""

import threading
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

from tests.support.genieacs.network import Handler, serving


class ProxyHandler(Handler):
    def serve(self):
        proxy, content = self.server, self.body()
        proxy.requests.append(self)
        trouble = proxy.trouble if proxy.when(self) else None
        if trouble == "slow":
            proxy.released.wait()
        elif trouble == "trickle":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
            while not proxy.released.wait(0.01):
                self.wfile.write(b"x")
            return None
        elif trouble == "401":
            return self.reply(401)
        elif trouble == "garbage":
            return self.reply(200, b"<html>Welcome!</html>")
        elif trouble == "down":
            return self.reply(502)
        with closing(HTTPConnection(proxy.upstream, timeout=60)) as connection:
            connection.request(self.command, self.path, content)
            response = connection.getresponse()
            answer = response.read()
        proxy.passed.append(self)
        return (
            self.reply(504)
            if trouble == "answer lost"
            else self.reply(response.status, answer, response.reason)
        )

    do_GET = do_PUT = do_POST = do_DELETE = serve

    def date_time_string(self, timestamp=None):
        return super().date_time_string(time.time() + self.server.clock_ahead)


def is_task(request):
    return request.command == "POST" and "/tasks" in request.path


@contextmanager
def proxy(url):
    """Yield a proxy for this NBI. Set its `trouble`, and `when` to limit that to some requests.

    The troubles are "slow" (until `released` is set), "trickle", "401", "garbage", "down" and "answer lost".
    """
    state = {"trouble": None, "when": lambda _: True, "clock_ahead": 0, "requests": [], "passed": []}
    with serving(ProxyHandler, upstream=urlsplit(url).netloc, released=threading.Event(), **state) as server:
        yield server
        server.released.set()
