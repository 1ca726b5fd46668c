"""The database's clock, which all hosts share however their own clocks differ."""

from sqlalchemy import ColumnElement, Dialect, Double, literal_column


def database_now(dialect: Dialect) -> ColumnElement[float]:
    """An SQL expression for the seconds since 1970."""
    if dialect.name == "sqlite":
        return literal_column("((julianday('now') - 2440587.5) * 86400)", Double)
    return literal_column("date_part('epoch', clock_timestamp())", Double)
