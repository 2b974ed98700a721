"""What is installed on a box: its program as one file, a systemd unit, and the lines that fetch both."""

import shlex
from functools import cache
from importlib.resources import files
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

_PACKAGE = files("fcc_box")
_INSTALL = """\
URL={url}  # Where the box reaches these pages.
sudo curl -fsS -o /opt/fcc-box.pyz "$URL/box/fcc-box.pyz"
sudo curl -fsS -o /etc/systemd/system/fcc-box.service "$URL/box/fcc-box.service"
sudo install -m 600 /dev/stdin /etc/fcc-box.env <<END
FCC_BOX_TOKEN={token}
OPTIONS=--url $URL
END
sudo systemctl enable fcc-box
sudo systemctl restart fcc-box"""


@cache
def program() -> bytes:
    """Zip the box's package. No date goes in, so every server of one release gives the same file."""
    sources = {
        f"fcc_box/{one.name}": one.read_text("utf-8")
        for one in _PACKAGE.iterdir()
        if one.name.endswith(".py")
    }
    sources["__main__.py"] = "from fcc_box.main import main\n\nmain()\n"
    with ZipFile(content := BytesIO(), "w") as archive:
        for name in sorted(sources):
            archive.writestr(ZipInfo(name), sources[name], ZIP_DEFLATED)
    return content.getvalue()


def unit() -> str:
    return (_PACKAGE / "fcc-box.service").read_text("utf-8")


def install_lines(url: str | None, token: str) -> str:
    return _INSTALL.format(url=shlex.quote((url or "https://fcc.example.net").rstrip("/")), token=token)
