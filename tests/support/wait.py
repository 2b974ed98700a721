import time


def wait_for(condition, timeout=60, interval=0.05):
    """Return the first true value of `condition()`. The timeout is generous, for loaded machines."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"still {value!r} after {timeout} s: {condition}")
        time.sleep(interval)
    return value
