"""How `fcc` reports an error. It runs in its own process, because pytest keeps log lines out of stderr."""

from fcc_workers.local.ports import free_port


def test_what_a_user_can_mend_is_one_line_without_the_password(fcc, configure, tmp_path):
    def refused(*arguments):
        run = fcc(*arguments)
        assert (run.returncode, run.stderr.count("\n"), "sesame" in run.stderr) == (1, 1, False)
        return run.stderr

    assert "FCC_DATABASE_URL is not set" in refused("list")
    assert "No such file" in refused("create", tmp_path / "none.toml")
    configure(database_url=f"postgresql://fcc:sesame@127.0.0.1:{free_port()}/fcc")
    assert "PostgreSQL at 127.0.0.1" in refused("list")
    configure(batch_size="many")
    assert "FCC_BATCH_SIZE" in refused("list")
