from datetime import UTC, datetime
from itertools import islice

import pytest

from fcc_models.cron import check_cron, firings


@pytest.mark.parametrize(
    ("spelling", "plain"),
    [
        ("0 18 * * MON-SUN", "0 18 * * *"),
        ("0 18 * * sat-sun", "0 18 * * 0,6"),
        ("0 18 * * 1-0/2", "0 18 * * 0,1,3,5"),
        ("0 18 * * WED,FRI-MON", "0 18 * * 0,1,3,5,6"),
        ("0 18 * * SUN-SUN", "0 18 * * 0"),
        ("0 18 1 NOV-FEB *", "0 18 1 1,2,11,12 *"),
        ("0 18 ? * MON", "0 18 * * 1"),
        ("0 18 8-14 * ?", "0 18 8-14 * *"),
        ("30 0 * ? * *", "30 0 * * * *"),
        ("@daily", "0 0 * * *"),
        ("@Weekly", "0 0 * * SUN"),
    ],
)
def test_other_spellings_are_kept_and_fire_like_the_plain_one(spelling, plain):
    start = datetime(2027, 1, 11, tzinfo=UTC)
    assert check_cron(spelling) == spelling
    assert list(islice(firings(spelling, start), 20)) == list(islice(firings(plain, start), 20))


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("", "syntax error: give five fields"),
        ("@reboot", "syntax error: give five fields"),
        ("0 25 * * *", "syntax error: bad hour"),
        ("? 18 * * *", "syntax error: bad minute"),
        ("0 18 32 * *", "syntax error: bad day-of-month"),
        ("0 18 * 13 *", "syntax error: bad month"),
        ("0 18 * * MONDAY", "syntax error: bad day-of-week"),
        ("0 18 * * MON-SUN/0", "syntax error: bad day-of-week"),
        ("0 18 31 4,6 *", "never fires"),
    ],
)
def test_a_syntax_error_is_told_from_a_date_that_never_comes(expression, message):
    with pytest.raises(ValueError, match=message):
        check_cron(expression)
