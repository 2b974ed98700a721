import ast
import re
import tomllib
from collections import Counter
from pathlib import Path
from string import Formatter

import pytest

from fcc_models.api.base import Paged
from fcc_models.notices import Notice, catalogue, few, notice
from fcc_models.quarter import Quarter
from fcc_models.refusal import Refusal, parse

ROOT = Path(__file__).parents[2]


def placeholders(code):
    wordings = [catalogue()[code].get(audience, "") for audience in ("text", "page")]
    return {name for words in wordings for _, name, _, _ in Formatter().parse(words) if name}


def calls_with_a_code():
    for path in ROOT.glob("fcc_*/**/*.py"):
        for call in ast.walk(ast.parse(path.read_text())):
            name = isinstance(call, ast.Call) and getattr(call.func, "id", "")
            if name in ("notice", "BadValue", "Refusal") and isinstance(call.args[0], ast.Constant):
                yield f"{path.name}:{call.lineno}", name, call


def test_every_code_in_the_source_has_words_and_is_given_their_values():
    for place, name, call in calls_with_a_code():
        code, given = call.args[0].value, {keyword.arg for keyword in call.keywords}
        assert code in catalogue(), place
        assert None in given or placeholders(code) <= given, place
        assert name != "Refusal" or "error" in catalogue()[code], place


def test_every_code_with_words_is_in_the_source():
    source = "".join(path.read_text() for path in ROOT.glob("fcc_*/**/*.py"))
    named = set(re.findall(r"""["'](\w+)["']""", source))
    families = tuple(re.findall(r'(?:notice\(|return )f"(\w+_)\{', source))  # Such as f"standard_{state}".
    assert [code for code in catalogue() if code not in named and not code.startswith(families)] == []


def test_no_code_is_worded_twice():
    files = (ROOT / "fcc_models" / "notices").glob("*.toml")
    codes = Counter(code for file in files for code in tomllib.loads(file.read_text()))
    assert [code for code, times in codes.items() if times > 1] == []


def test_each_audience_gets_its_own_words_also_inside_another_notice():
    outer = notice("bad_value", "sample", cause=[notice("missing", "name"), notice("unknown_key", "nmae")])
    assert outer.words() == "sample: name: missing, nmae: unknown key"
    assert outer.cause("page") == "name: this is needed, nmae: unknown key"
    assert Notice.model_validate_json(outer.model_dump_json()) == outer


def test_a_refusal_gives_its_code_and_values_beside_its_words():
    assert Refusal("unknown_campaign", name="{x}").as_json() == {
        "ok": False,
        "error": "not_found",
        "message": "no campaign is named '{x}'",
        "code": "unknown_campaign",
        "field": None,
        "values": {"name": "{x}"},
    }


def test_a_stored_refusal_answers_as_it_did_also_from_a_release_without_codes():
    answer = Refusal("wrong_state", state="PAUSED", verb="pause", campaign="ks", current="PAUSED").as_json()
    assert Refusal.from_json(answer).as_json() == answer
    released = {"ok": False, "error": "stale", "message": "ks has seen {a} newer request", "state": "PAUSED"}
    assert Refusal.from_json(released).as_json().items() >= (released | {"code": "recorded"}).items()


def test_values_are_what_json_and_postgresql_can_hold():
    found = notice("unknown_campaign", name="a\0\ud800", quarter=Quarter(2027, 1), rows=few(range(7)))
    assert found.words() == r"no campaign is named 'a\x00\ud800'"
    assert found.values["quarter"] == "2027Q1"
    assert found.values["rows"].words() == "0, 1, 2, 3, 4 and 2 more"


def test_a_broken_limit_is_given_as_data():
    with pytest.raises(Refusal) as refused:
        parse(Paged, {"limit": 5000})
    found = refused.value.notice
    assert (found.field, found.values["rule"], found.values["le"]) == ("limit", "less_than_equal", 1000)
