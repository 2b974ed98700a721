"""Another service's view of us: a bare Celery client, with none of our code."""

from celery import Celery

from tests.harness.wait import wait_for


class Client:
    def __init__(self, url):
        self.app = Celery(broker=url, backend=url, set_as_current=False)

    def send(self, task, **arguments):
        queue = "fcc.reports" if task == "report" else "fcc.control"
        return self.app.send_task(f"fcc.{task}", kwargs=arguments, queue=queue)

    def call(self, task, **arguments):
        """`call("stop", campaign=name)` gives the answer of the task `fcc.stop`."""
        return self.send(task, **arguments).get(timeout=60)

    def ok(self, task, **arguments):
        answer = self.call(task, **arguments)
        assert answer["ok"], answer
        return answer

    def report(self, type, command):
        """Report progress on the activation of a command, as its ACS would."""
        return self.ok("report", reports=[{"type": type, "activation_id": command["activation_id"]}])

    def wait_for_state(self, campaign, state):
        def status():
            answer = self.ok("status", campaign=campaign)
            return answer if answer["state"] == state else None

        return wait_for(status, interval=0.1)
