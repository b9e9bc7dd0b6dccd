"""Databases to run a query in. Each has settings that are legal and unkind: a time zone far from UTC, and
text that compares without regard to case. The servers listen only on a socket in a temporary folder, and
run each query as a view.
"""

import math
import os
import shutil
import sqlite3
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, date, datetime, timedelta, timezone
from datetime import time as clock

import pyarrow as pa

ZONED = pa.timestamp("us", "UTC")
TOKYO = timezone(timedelta(hours=9))
TYPES = {
    # PostgreSQL's, then MySQL's.
    pa.float64(): ("DOUBLE PRECISION", "DOUBLE"),
    pa.float32(): ("REAL", "FLOAT"),
    pa.int64(): ("BIGINT", "BIGINT"),
    pa.decimal128(12, 2): ("NUMERIC(12, 2)", "DECIMAL(12, 2)"),
    pa.bool_(): ("BOOLEAN", "BOOLEAN"),
    pa.string(): ("TEXT COLLATE blind", "VARCHAR(100) COLLATE utf8mb4_general_ci"),
    pa.date32(): ("DATE", "DATE"),
    pa.timestamp("us"): ("TIMESTAMP", "DATETIME(6)"),
    ZONED: ("TIMESTAMPTZ", "TIMESTAMP(6) NULL"),
    pa.time64("us"): ("TIME", "TIME(6)"),
    pa.duration("us"): ("INTERVAL", "TIME(6)"),
}


def quoted(name, mark='"'):
    return mark + name.replace(mark, 2 * mark) + mark


def rows_of(table, stored):
    return list(zip(*([stored(cell) for cell in column.to_pylist()] for column in table), strict=True))


def without_zone(cell):
    return cell.astimezone(UTC).replace(tzinfo=None) if isinstance(cell, datetime) and cell.tzinfo else cell


@contextmanager
def sqlite():
    def stored(cell):
        is_plain = cell is None or isinstance(cell, int | float | str)
        if isinstance(cell, datetime) and cell.tzinfo:
            return cell.astimezone(TOKYO).isoformat()
        return cell if is_plain else str(cell) if isinstance(cell, date | clock) else float(cell)

    def run(sql, table, name):
        kinds = {pa.string(): "TEXT COLLATE NOCASE", pa.float64(): "REAL", pa.int64(): "INTEGER"}
        header = ", ".join(f"{quoted(own.name)} {kinds.get(own.type, '')}" for own in table.schema)
        with closing(sqlite3.connect(":memory:")) as database:
            database.execute(f"CREATE TABLE {quoted(name)} ({header})")
            marks = ", ".join("?" * table.num_columns)
            database.executemany(f"INSERT INTO {quoted(name)} VALUES ({marks})", rows_of(table, stored))
            return database.execute(sql).fetchall()

    yield run


@contextmanager
def duckdb():
    import duckdb

    def run(sql, table, name):
        database.register("source", table)
        database.execute(f"CREATE OR REPLACE TABLE {quoted(name)} AS SELECT * FROM source")
        return database.execute(sql).fetchall()

    with duckdb.connect(config={"threads": 1}) as database:
        database.execute("SET TimeZone = 'Asia/Kolkata'; SET default_collation = 'nocase'")
        yield run


@contextmanager
def server(prepare, start, connect, user=None):
    """A connection to a new server. Each argument is a function of its folder."""
    with tempfile.TemporaryDirectory(prefix="db-") as folder, ExitStack() as stack:
        if user:
            shutil.chown(folder, user)
        options = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL}
        subprocess.run(prepare(folder), check=True, **options)
        process = stack.enter_context(subprocess.Popen(start(folder), **options))
        stack.callback(process.terminate)
        deadline = time.monotonic() + 60
        while True:
            try:
                connection = connect(folder)
                break
            except Exception:
                if process.poll() is not None or time.monotonic() > deadline:
                    raise
                time.sleep(0.2)
        yield stack.enter_context(connection)


@contextmanager
def postgres():
    import psycopg

    def run(sql, table, name):
        header = ", ".join(f"{quoted(own.name)} {TYPES[own.type][0]}" for own in table.schema)
        database.execute(f"DROP TABLE IF EXISTS {quoted(name)}; CREATE TABLE {quoted(name)} ({header})")
        with database.cursor().copy(f"COPY {quoted(name)} FROM STDIN") as copy:
            for row in rows_of(table, lambda cell: cell):
                copy.write_row(row)
        database.execute(f"CREATE VIEW result AS {sql}")
        rows = database.execute("SELECT * FROM result").fetchall()
        database.execute("DROP VIEW result")
        return rows

    with server(
        lambda folder: ["initdb", "-D", f"{folder}/data", "-U", "test", "-A", "trust", "-E", "UTF8", "-N"],
        lambda folder: ["postgres", "-D", f"{folder}/data", "-k", folder, "-h", "", "-F"],
        lambda folder: psycopg.connect(host=folder, user="test", dbname="postgres", autocommit=True),
        user="nobody" if os.geteuid() == 0 else None,  # It refuses to run as root.
    ) as database:
        database.execute("SET TimeZone = 'Asia/Kolkata'; SET DateStyle = 'German'")
        database.execute(
            "CREATE COLLATION blind (provider=icu, locale='und-u-ks-level1', deterministic=false)"
        )
        yield run


@contextmanager
def mysql():
    import pymysql

    def stored(cell):
        """It has no NaN."""
        return None if isinstance(cell, float) and math.isnan(cell) else without_zone(cell)

    def run(sql, table, name):
        header = ", ".join(f"{quoted(own.name, '`')} {TYPES[own.type][1]}" for own in table.schema)
        name, marks = quoted(name, "`"), ", ".join(["%s"] * table.num_columns)
        cursor.execute("SET time_zone = '+00:00', sql_mode = DEFAULT")
        cursor.execute(f"DROP TABLE IF EXISTS {name}")
        cursor.execute(f"CREATE TABLE {name} ({header})")
        cursor.executemany(f"INSERT INTO {name} VALUES ({marks})", rows_of(table, stored))
        results = []
        for mode in ("DEFAULT", "'ANSI,NO_BACKSLASH_ESCAPES'"):
            cursor.execute(f"SET time_zone = '+05:30', sql_mode = {mode}")
            cursor.execute(sql)
            results.append(list(cursor.fetchall()))
        cursor.execute("SET sql_mode = DEFAULT")
        cursor.execute(f"CREATE OR REPLACE VIEW result AS {sql}")
        cursor.execute("SELECT * FROM result")
        assert results[0] == results[1] == list(cursor.fetchall())
        return results[0]

    def command(folder, *flags):
        return [
            "mysqld",
            "--no-defaults",
            f"--datadir={folder}/data",
            *["--user=root"] * (os.geteuid() == 0),
            *flags,
        ]

    with server(
        lambda folder: command(folder, "--initialize-insecure"),
        lambda folder: command(folder, f"--socket={folder}/socket", "--skip-networking", "--mysqlx=OFF"),
        lambda folder: pymysql.connect(
            unix_socket=f"{folder}/socket", user="root", collation="utf8mb4_general_ci"
        ),
    ) as database:
        cursor = database.cursor()
        cursor.execute("CREATE DATABASE test")
        cursor.execute("USE test")
        yield run


@contextmanager
def spark():
    from pyarrow import parquet
    from pyspark.sql import SparkSession

    def run(sql, table, name):
        # It has no type for a time of day.
        kinds = [pa.string() if pa.types.is_time(own.type) else own.type for own in table.schema]
        plain = pa.table({f"c{at}": own.cast(kinds[at]) for at, own in enumerate(table.columns)})
        parquet.write_table(plain, path := f"{tempfile.mkdtemp(dir=folder)}/rows.parquet")
        blind = [f"c{at}" + " COLLATE UTF8_LCASE" * (kind == pa.string()) for at, kind in enumerate(kinds)]
        session.read.parquet(path).selectExpr(*blind).toDF(*table.column_names).createOrReplaceTempView(
            quoted(name, "`")
        )
        return list(map(tuple, session.sql(sql).collect()))

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    with tempfile.TemporaryDirectory() as folder:
        settings = {
            "sql.session.timeZone": "Asia/Kolkata",
            "ui.enabled": "false",
            "sql.warehouse.dir": folder,
        }
        builder = SparkSession.builder.master("local[1]")
        with builder.config(
            map={f"spark.{key}": own for key, own in settings.items()}
        ).getOrCreate() as session:
            yield run
