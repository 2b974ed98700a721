"""The servers' URLs, as hosts hand them out and as people paste passwords into them."""

import shutil
import subprocess
from urllib.parse import unquote

import httpx
import pytest
import redis
from kombu.utils.url import parse_url
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import make_url

from fcc_workers.health.liveness import redis_reason
from fcc_workers.local import children
from fcc_workers.local.ports import free_port
from fcc_workers.programs import bin_dir
from fcc_workers.settings import SettingError, settings
from tests.support.client import Client


@pytest.mark.parametrize(
    "password", ["hun#ter2", "12#34", "hun@ter2", "hun?ter2", "[hun;ter]: 2", "hun%2Fter2"]
)
def test_every_library_reads_the_same_password(configure, password):
    configure(
        broker_url=f"redis://:{password}@cache:6380/1",
        database_url=f"postgresql://fcc:{password}@db:5433/fcc?application_name=a@b",
    )
    broker, database = settings().broker_url, settings().database_url
    by_redis, by_libpq = redis.connection.parse_url(broker), conninfo_to_dict(database)
    read = [
        by_redis["password"],
        parse_url(broker)["password"],
        by_libpq["password"],
        make_url(database).password,
    ]
    assert read == [unquote(password)] * 4
    assert (by_redis["host"], by_libpq["host"]) == ("cache", "db")


@pytest.mark.parametrize(
    "url",
    [
        "redis://:hunter2/x@cache/0",
        "redis://:hunter2",
        "redis://:hunter2?a=b@cache/0",
        "redis://:hunter2@cache/first",
        "rediss://:hunter2@cache?ssl_cert_reqs=maybe",
    ],
)
def test_a_wrong_redis_url_is_refused_without_its_password(configure, url):
    configure(broker_url=url)
    with pytest.raises(SettingError, match=r"^FCC_BROKER_URL is not a valid URL: ") as refused:
        settings()
    assert "hunter2" not in str(refused.value)


@pytest.mark.slow
def test_rediss_works_and_verifies_the_certificate(spawn, launch, configure, needs, tmp_path, monkeypatch):
    certificate, key, port = tmp_path / "cert.pem", tmp_path / "key.pem", free_port()
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=DNS:localhost"
    openssl = needs(shutil.which("openssl"), "openssl")
    subprocess.run([openssl, *request.split(), "-out", certificate, "-keyout", key], check=True)
    options = f"--bind 127.0.0.1 --port 0 --tls-port {port} --tls-auth-clients no --requirepass pass#word"
    files = ["--dir", tmp_path, "--tls-cert-file", certificate, "--tls-key-file", key]
    launch(bin_dir() / "valkey-server", *options.split(), *files, ready_line="Ready to accept")

    configure(broker_url=f"rediss://:pass#word@localhost:{port}?ssl_cert_reqs=CERT_NONE")
    assert redis_reason() is None
    configure(broker_url=f"rediss://:pass#word@localhost:{port}")
    assert redis_reason()
    [distrusting] = spawn(children.Child(f"{children.WORKER} -c 1", "CERTIFICATE_VERIFY_FAILED"))
    distrusting.kill()

    private = f"rediss://:pass#word@localhost:{port}?ssl_ca_certs={certificate}"
    configure(broker_url=private, flower_port=free_port(), flower_password="sesame")
    [flower] = spawn("flower")
    tab = httpx.get(
        f"http://127.0.0.1:{settings().flower_port}/broker", auth=("fcc", "sesame"), trust_env=False
    )
    assert "fcc.control" in tab.text
    flower.kill()

    configure(broker_url=f"rediss://:pass#word@localhost:{port}")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert redis_reason() is None
    spawn("control")
    assert Client(settings().broker_url).call("status", campaign="none")["error"] == "not_found"
    configure(broker_url=f"rediss://:pass#word@127.0.0.1:{port}")  # Not the name in the certificate.
    assert redis_reason()
