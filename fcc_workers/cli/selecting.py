"""The arguments and flags with which a command chooses campaigns, an obligation and a period."""

from typing import Annotated

import typer

from fcc_models.api.base import named

Campaign = Annotated[
    str,
    typer.Argument(metavar="NAME", help="The campaign's name.", callback=lambda name: named(name).campaign),
]
Names = Annotated[
    list[str] | None,
    typer.Argument(metavar="NAME", help="A campaign, or several of one tier and profile to pool."),
]
StudyArea = Annotated[
    str | None, typer.Option(metavar="ID", help="In place of names: this study area's campaigns.")
]
OfTier = Annotated[str | None, typer.Option("--tier", metavar="25/3", help="Only this tier's obligation.")]
OfProfile = Annotated[
    str | None, typer.Option("--profile", metavar="fcc", help="Only this profile's obligation.")
]
InQuarter = Annotated[
    str | None, typer.Option("--quarter", metavar="2027Q1", help="By default, the latest with results.")
]
OfQuarter = Annotated[str, typer.Option("--quarter", metavar="2027Q1", help="The quarter that was tested.")]
Week = Annotated[
    str | None, typer.Option(metavar="DATE", help="Only the seven days from this one, as for a retest.")
]


def which(names: Names, study_area: StudyArea, tier: OfTier, profile: OfProfile) -> dict[str, object]:
    """Give these flags as the keys of a `Selection`."""
    return {"campaigns": names or [], "study_area": study_area, "tier": tier, "profile": profile}
