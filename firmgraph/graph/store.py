"""The connection to Neo4j: transactions, the schema, and locks between writers."""

import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import neo4j
from neo4j import exceptions

from firmgraph.errors import StoreError, UnreachableError
from firmgraph.graph.server import DATABASE, USERNAME, PrivateServer
from firmgraph.runtime.ports import is_listening
from firmgraph.runtime.progress import log
from firmgraph.settings import Connection, Workspace

SCHEMA_VERSION = 3
OLDEST_SERVER = (5, 26)
# How long a transaction is tried again after a deadlock or a lost connection.
RETRY_SECONDS = 10
SCHEMA_VERSION_QUERY = "MATCH (s:FirmgraphSchema) RETURN s.version AS version"
CYPHER = Path(__file__).parents[1] / "cypher"
UNREACHABLE_ERRORS = (
    exceptions.ServiceUnavailable,
    exceptions.SessionExpired,
    exceptions.DatabaseUnavailable,
)

WRITE_FAILURE_CODES = {
    f"Neo.DatabaseError.Transaction.Transaction{fault}" for fault in ("LogError", "StartFailed")
}
_LOCK_HOLDERS = {"imports": "another load, undo, correction, export or prediction"}

Row = dict[Any, Any]
Transaction = neo4j.ManagedTransaction
T = TypeVar("T")


class Store:
    """A Neo4j client. It connects on first use, and starts the private server when that is down."""

    def __init__(self, workspace: Workspace, migrate: Callable[["Store"], None]) -> None:
        """`migrate` brings the data of an older schema up to date, and records the new version."""
        self.workspace = workspace
        self._migrate = migrate
        self.server = None if workspace.external else PrivateServer(workspace.folder / "neo4j")
        self._driver: neo4j.Driver | None = None
        self._database: str | None = None
        self._port: int | None = None
        self._stopped_for_space = False
        self._connection_lock = threading.RLock()

    def read(self, query: str, **parameters: Any) -> list[Row]:
        with self.session(neo4j.READ_ACCESS) as session:
            return session.execute_read(fetch_rows, query, **parameters)

    def write(self, query: str, **parameters: Any) -> list[Row]:
        return self.transact(lambda transaction: fetch_rows(transaction, query, **parameters))

    def transact(self, work: Callable[[Transaction], T]) -> T:
        """Run `work` in one write transaction.

        It is run again after a deadlock, so it must have no side effects outside the transaction.
        """
        with self.session(neo4j.WRITE_ACCESS) as session:
            return session.execute_write(work)

    def stream(self, query: str, size: int, **parameters: Any) -> Iterator[list[Row]]:
        """Yield the rows of a long result, `size` at a time."""
        with self.session(neo4j.READ_ACCESS) as session:
            result = session.run(query, parameters)
            while records := result.fetch(size):
                yield [dict(zip(result.keys(), record, strict=True)) for record in records]

    def create_schema_rule(self, statement: str) -> None:
        """Make a constraint or an index."""
        try:
            self.write(statement)
        except StoreError as error:
            # IF NOT EXISTS does not cover a client that is creating the same rule right now.
            if "AlreadyExists" not in str(getattr(error.__cause__, "code", "")):
                raise

    def write_until_done(self, query: str, **parameters: Any) -> None:
        """Run a write that returns `count` until the count is zero."""
        while self.write(query, **parameters)[0]["count"]:
            pass

    @contextmanager
    def session(self, mode: str) -> Iterator[neo4j.Session]:
        with self._translate_errors():
            driver = self.connect()
            with driver.session(
                database=self._database,
                default_access_mode=mode,
                bookmark_manager=driver.execute_query_bookmark_manager,
                fetch_size=20_000,
            ) as session:
                yield session

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        """Wait for a lock that all clients share, and hold it inside the block.

        It is an open transaction, so it also ends with this client's connection.
        """
        self.write("MERGE (:FirmgraphLock {name: $name})", name=name)
        holder = _LOCK_HOLDERS.get(name, f"other {name}")
        wait_notice = threading.Timer(2, log.info, ["Waiting for %s to finish", holder])
        with (
            self.session(neo4j.WRITE_ACCESS) as session,
            session.begin_transaction(timeout=0) as transaction,
        ):
            wait_notice.start()
            try:
                query = "MATCH (l:FirmgraphLock {name: $name}) SET l.held = true"
                transaction.run(query, name=name).consume()
            finally:
                wait_notice.cancel()
            yield
            transaction.rollback()

    def another(self) -> "Store":
        """A second client of the same server."""
        return Store(self.workspace, self._migrate)

    def close(self) -> None:
        with self._connection_lock:
            if self._driver:
                self._driver.close()
            self._driver = None

    def private_server(self) -> PrivateServer:
        if not self.server:
            raise StoreError("NEO4J_URI is set, so there is no private server to start or stop.")
        self.workspace.subfolder("neo4j")
        return self.server

    def schema_version(self) -> int | None:
        rows = self.read(SCHEMA_VERSION_QUERY)
        return rows[0]["version"] if rows else None

    def is_stopped(self) -> bool:
        """Whether the private server that this client used has gone."""
        return self._port is not None and not is_listening(self._port)

    def status(self) -> dict[str, str | None]:
        """Whether the server is up, and how to connect to it. It starts no private server."""
        status: dict[str, str | None] = {
            "workspace": self.workspace.name,
            "state": "stopped",
            "uri": None,
            "username": None,
            "password_file": None,
            "database": None,
            "folder": str(self.workspace.folder),
        }
        if external := self.workspace.external:
            self.read("RETURN 1")
            status.update(
                state="reachable",
                uri=external.uri,
                username=external.username,
                database=external.database,
            )
        elif self.server and self.server.process():
            status.update(
                state="running",
                uri=self.server.uri(),
                username=USERNAME,
                password_file=str(self.server.password_file),
                database=DATABASE,
            )
        return status

    def connect(self) -> neo4j.Driver:
        """The driver. A new one is made on first use, and after the private server has stopped."""
        with self._connection_lock:
            if self._driver and (self._port is None or is_listening(self._port)):
                return self._driver
            self.close()
            connection = self.workspace.external or self.private_server().start()
            self._port = self.server.port() if self.server else None
            self._database = connection.database
            self._stopped_for_space = False
            driver = self._driver = open_driver(
                connection, max_transaction_retry_time=RETRY_SECONDS
            )
            try:
                check_server_version(driver.get_server_info().agent)
                self._check_schema()
            except BaseException:
                self.close()
                raise
            return driver

    def _check_schema(self) -> None:
        """Create or upgrade the schema, and refuse one that is newer than this version knows."""
        version = self.schema_version()
        if version is not None and version > SCHEMA_VERSION:
            raise StoreError(
                f"This store has schema version {version} and this firmgraph knows "
                f"only version {SCHEMA_VERSION}; upgrade firmgraph."
            )
        if version == SCHEMA_VERSION:
            return
        for statement in (CYPHER / "schema.cypher").read_text("utf-8").split(";")[:-1]:
            self.create_schema_rule(statement)
        if version is None:
            self.write("MERGE (s:FirmgraphSchema {id: 1}) SET s.version = $v", v=SCHEMA_VERSION)
        else:
            self._migrate(self)

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        """Turn the driver's exceptions into a StoreError with a message for the user."""
        server = "The private Neo4j" if self.server else "The Neo4j at NEO4J_URI"
        try:
            yield
        except exceptions.AuthError as error:
            source = self.server.password_file if self.server else "NEO4J_USERNAME, NEO4J_PASSWORD"
            raise StoreError(f"{server} refused the credentials in {source}.") from error
        except (exceptions.Neo4jError, exceptions.DriverError) as error:
            if self.server and getattr(error, "code", None) in WRITE_FAILURE_CODES:
                # It refuses all work from now on. The next start recovers what was committed.
                self._stopped_for_space = True
                self.server.stop(seconds=0)
            if self.server and (self._stopped_for_space or self.server.lacks_space()):
                raise self.server.no_space_error() from error
            if isinstance(error, UNREACHABLE_ERRORS):
                cause = f"{server} cannot be reached: {first_line(error)}"
                raise UnreachableError(cause) from error
            raise StoreError(f"{server} could not be used: {first_line(error)}") from error


def open_driver(connection: Connection, **options: Any) -> neo4j.Driver:
    return neo4j.GraphDatabase.driver(
        connection.uri,
        auth=(connection.username, connection.password),
        notifications_min_severity="OFF",
        telemetry_disabled=True,
        **options,
    )


def fetch_rows(transaction: Transaction, /, query: str, **parameters: Any) -> list[Row]:
    result = transaction.run(query, parameters)
    keys = result.keys()
    # A record is a tuple, and iterating over it as one skips the driver's slower `__iter__`.
    return [dict(zip(keys, tuple.__iter__(record), strict=True)) for record in result]


def first_line(error: Exception) -> str:
    return str(getattr(error, "message", None) or error).strip().partition("\n")[0].rstrip(":")


def check_server_version(agent: str) -> None:
    version = tuple(int(part) for part in re.findall(r"\d+", agent.partition("/")[2])[:2])
    if version < OLDEST_SERVER:
        raise StoreError(f"firmgraph needs Neo4j 5.26 or later, and this server is {agent}.")
