"""The pages for people. They are rendered here, and work without JavaScript.

A module of this package serves its pages by having a `router`. Forms that carry files go on an
`upload_router`, whose routes read the body and check the form's secret themselves.
"""

from collections.abc import Iterator
from importlib import import_module
from pkgutil import iter_modules

from fastapi import APIRouter


def routers(name: str) -> Iterator[APIRouter]:
    """Find the router of this name in each module that has one."""
    for module in iter_modules(__path__, f"{__name__}."):
        if router := getattr(import_module(module.name), name, None):
            yield router
