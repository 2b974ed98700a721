from concurrent.futures import ThreadPoolExecutor

from fcc_models.tables import metadata
from fcc_workers import db

SCHEMA = """
    SELECT concat_ws(' ', table_name, column_name, data_type, collation_name, is_nullable, column_default,
                     is_identity, generation_expression)
    FROM information_schema.columns WHERE table_schema = 'public'
    UNION SELECT concat_ws(' ', conrelid::regclass, conname, pg_get_constraintdef(oid))
    FROM pg_constraint WHERE connamespace = 'public'::regnamespace AND contype <> 'n'
    UNION SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'
"""


def schema():
    with db.transaction(any_schema=True) as tx:
        return {line for line in tx.exec_driver_sql(SCHEMA).scalars() if "alembic_version" not in line}


def test_the_migrations_equal_the_declared_schema_even_when_run_twice_at_once(
    create_database, configure, fcc
):
    configure(database_url=create_database())
    with db.transaction(any_schema=True) as tx:
        metadata.create_all(tx)
    declared = schema()

    configure(database_url=create_database())
    with ThreadPoolExecutor() as pool:
        assert [run.returncode for run in pool.map(fcc, ["migrate"] * 2)] == [0, 0]
    assert schema() == declared != set()
