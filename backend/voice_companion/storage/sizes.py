"""How many bytes a row counts as."""

from typing import Any

from sqlalchemy import (
    JSON,
    ColumnElement,
    Integer,
    LargeBinary,
    Table,
    Text,
    cast,
    func,
    literal,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

ROW_BYTES = 128
"""For a row's numbers, and its place in the indexes."""


class _Octets(FunctionElement[int]):
    type = Integer()
    inherit_cache = True


@compiles(_Octets)
def _octets(element: _Octets, compiler: SQLCompiler, **options: Any) -> str:
    [column] = element.clauses
    if compiler.dialect.name == "sqlite":
        return compiler.process(func.length(cast(column, LargeBinary)), **options)
    value = cast(column, Text) if isinstance(column.type, JSON) else column
    return compiler.process(func.octet_length(value), **options)


def row_bytes(table: Table) -> ColumnElement[int]:
    varied = (one for one in table.c if isinstance(one.type, Text | JSON | LargeBinary))
    size: ColumnElement[int] = literal(ROW_BYTES)
    for column in varied:
        size += func.coalesce(_Octets(column), 0)
    return size
