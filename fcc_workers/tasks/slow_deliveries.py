"""Count, in Redis, the deliveries that have outlasted their tasks, so that a slow ACS is not sent ever more.

Each delivery is a member of one sorted set. Its score is when it expires, in case its worker is killed.
If Redis loses the set, a slow ACS only gets a few more calls at once.
"""

from collections import Counter
from contextlib import suppress

from redis import RedisError

from fcc_workers.settings import settings
from fcc_workers.tasks.sends import redis_client

KEY = "fcc.acs.slow"
MOST_FOR_A_ROUTE = 2  # More than one, so that a command that makes its ACS hang does not block the others.


def began(route: str, task_id: str) -> None:
    now, _ = redis_client().time()
    until = now + settings().command_lease_seconds / 2  # A call to an ACS has ended by then.
    redis_client().pipeline().zremrangebyscore(KEY, 0, now).zadd(KEY, {f"{route}/{task_id}": until}).execute()


def ended(route: str, task_id: str) -> None:
    with suppress(RedisError):
        redis_client().zrem(KEY, f"{route}/{task_id}")


def busy_routes() -> list[str]:
    """Name the routes whose commands had better wait in PostgreSQL for now."""
    (now, _), slow = redis_client().pipeline().time().zrange(KEY, 0, -1, withscores=True).execute()
    counts = Counter(member.decode().partition("/")[0] for member, until in slow if until > now)
    return [route for route, count in counts.items() if count >= MOST_FOR_A_ROUTE]
