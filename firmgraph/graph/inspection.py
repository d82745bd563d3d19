"""A look at a running Neo4j that writes nothing. A `Store` would create or upgrade its schema."""

from typing import NamedTuple

import neo4j
from neo4j import exceptions

from firmgraph.errors import StoreError
from firmgraph.graph.store import (
    SCHEMA_VERSION_QUERY,
    UNREACHABLE_ERRORS,
    check_server_version,
    first_line,
    open_driver,
)
from firmgraph.settings import Connection

TIMEOUT_SECONDS = 10


class ServerFacts(NamedTuple):
    # Its name and version, such as Neo4j/5.26.0.
    agent: str
    # None where firmgraph has not used it yet.
    schema: int | None


def inspect_server(connection: Connection) -> ServerFacts:
    try:
        with open_driver(
            connection,
            connection_timeout=TIMEOUT_SECONDS,
            connection_acquisition_timeout=TIMEOUT_SECONDS,
        ) as driver:
            agent = driver.get_server_info().agent
            check_server_version(agent)
            with driver.session(
                database=connection.database, default_access_mode=neo4j.READ_ACCESS
            ) as session:
                query = neo4j.Query(SCHEMA_VERSION_QUERY, timeout=TIMEOUT_SECONDS)
                return ServerFacts(agent, next(iter(session.run(query).value()), None))
    except exceptions.AuthError as error:
        raise StoreError("Neo4j refused the user name or the password.") from error
    except (exceptions.Neo4jError, exceptions.DriverError) as error:
        failure = "reached" if isinstance(error, UNREACHABLE_ERRORS) else "used"
        raise StoreError(f"Neo4j cannot be {failure}: {first_line(error)}") from error
