"""Reword the services' advice for the pages.

The services write each message once, and name the command or flag that helps. Where a page has a field or a
link for the same thing, its reader is told of that instead.
"""

import re

_WORDS_FOR_A_PAGE = {
    r" \(--correct\)": "",
    r" `fcc verdict` has the figures\.": "",
    r": see `fcc verdict [^`]*`": "",
    r"--week \S+ judges and exports it alone": "it can be judged and filed alone",
    r"--week \S+ its complete week": "file only its complete week",
    r"--(incomplete|not-for-filing) exports": "ticking its box exports",
    r"name its zone with --assume-timezone": "tick “Times without a UTC offset”",
    r"and `fcc replay`, or `fcc dismiss` them": "and replay them, or dismiss them",
    r"then run `fcc certified`": "then mark the quarter as certified",
    r"with `fcc update --correct (\S+)`": r"once a change corrects \1",
    r"`fcc archive` imports another tool's results": "Another tool's results can be imported",
    r"one location's tests: fcc results --location ID": "a location's tests, follow its link.",
}


def for_pages(message: str) -> str:
    for hint, words in _WORDS_FOR_A_PAGE.items():
        message = re.sub(hint, words, message)
    return message
