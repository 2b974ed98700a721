"""Send tasks as another service would: with a plain Celery client that imports none of the product."""

from celery import Celery

from tests.support.wait import wait_for


class Client:
    def __init__(self, redis_url):
        self.app = Celery(broker=redis_url, backend=redis_url, set_as_current=False)

    def send(self, task, **arguments):
        """Send a task, such as "stop" for `fcc.stop`, and return its `AsyncResult` without waiting."""
        queue = "fcc.reports" if task == "report" else "fcc.control"
        return self.app.send_task(f"fcc.{task}", kwargs=arguments, queue=queue)

    def call(self, task, **arguments):
        """Send a task and return its answer, which may be a refusal."""
        return self.send(task, **arguments).get(timeout=60)

    def ok(self, task, **arguments):
        """Send a task and return its answer. A refusal fails the test."""
        answer = self.call(task, **arguments)
        assert answer["ok"], answer
        return answer

    def report(self, type, command):
        """Report progress on the activation of a command, as its ACS would."""
        return self.ok("report", reports=[{"type": type, "activation_id": command["activation_id"]}])

    def wait_for_state(self, campaign, state):
        """Wait until the campaign is in this state, and return its status."""

        def status():
            answer = self.ok("status", campaign=campaign)
            return answer if answer["state"] == state else None

        return wait_for(status, interval=0.1)
