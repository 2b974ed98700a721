import pytest

from fcc_models.api.base import NamedPage, Paged
from fcc_models.api.campaigns import ListCampaigns
from fcc_models.refusal import Refusal
from fcc_models.tables import campaigns
from fcc_workers.services import status
from fcc_workers.services.paging import Cursors, every_item, page_of_list
from tests.support.actor import TESTER


def names(listing):
    return [item["campaign"] for item in listing["items"]]


def test_no_row_is_skipped_or_doubled_while_others_arrive(world):
    world.create("b", "d", "f", "h")
    first = world.call(status.list_campaigns, ListCampaigns(limit=2))
    world.create("a", "c", "e")
    second = world.call(status.list_campaigns, ListCampaigns(limit=3, cursor=first["next"]))
    assert (names(first), names(second), second["next"]) == (["b", "d"], ["e", "f", "h"], None)


def test_every_item_goes_past_the_largest_page(world, monkeypatch):
    monkeypatch.setattr("fcc_workers.services.paging.MAX_PAGE", 2)
    world.create(*"abcde")
    assert [item.campaign for item in every_item(status.list_campaigns, TESTER, ListCampaigns())] == list(
        "abcde"
    )


@pytest.mark.parametrize("spoil", [lambda cursor: cursor[1:], lambda _: "", lambda _: "é.\0", str.swapcase])
def test_a_forged_cursor_is_refused(world, spoil):
    world.create("a", "b")
    cursor = world.call(status.list_campaigns, ListCampaigns(limit=1))["next"]
    assert world.call(status.list_campaigns, ListCampaigns(cursor=spoil(cursor)))["message"].startswith(
        "cursor: "
    )


def test_a_cursor_with_a_true_checksum_and_an_impossible_value_is_refused(world):
    forged = Cursors.of_columns([campaigns.c.name], ListCampaigns()).dump(["\0"])
    assert world.call(status.list_campaigns, ListCampaigns(cursor=forged))["error"] == "invalid"


def test_a_cursor_fits_only_its_own_list_and_filters(world):
    world.create("a", "b")
    world.ask("activate", "a")
    cursor = world.call(status.history, NamedPage(campaign="a", limit=1))["next"]
    assert world.call(status.history, NamedPage(campaign="a", cursor=cursor))["items"]
    assert world.call(status.history, NamedPage(campaign="b", cursor=cursor))["error"] == "invalid"
    assert world.call(status.list_campaigns, ListCampaigns(cursor=cursor))["error"] == "invalid"


def test_a_list_that_is_worked_out_anew_carries_on_after_the_last_item_given():
    following = Paged(cursor=page_of_list("bdf", Paged(limit=2), str).next)
    assert [page_of_list(later, following, str).items for later in ("abdf", "def")] == [["f"], ["e", "f"]]
    with pytest.raises(Refusal, match="cursor: stale"):
        page_of_list("bef", following, str)
