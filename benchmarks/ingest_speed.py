"""From files to a committed graph, beside the usual pandas and UNWIND … MERGE script.

    python benchmarks/ingest_speed.py [--firms 100000] [--links 1000000] [--dated] [--names]

Each contender runs as a process of its own, on a fresh server with the same settings. The peer's
has only the uniqueness constraint, and so no search index to keep.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path
from subprocess import DEVNULL, Popen

import neo4j
import pandas as pd
from graphs import write_store_graph

from firmgraph.graph.server import PrivateServer

PEER_BATCH = 1000


def peer(folder):
    """It stores the same properties, and checks nothing."""
    login = PrivateServer(folder / "peer").start()
    firms, supply = (pd.read_csv(folder / f"{name}.csv") for name in ("firms", "supply"))
    if supply["supplier"][0] not in set(firms["id"]):
        ids = firms.set_index("name")["id"]
        supply = supply.assign(**{end: supply[end].map(ids) for end in ("supplier", "customer")})
    dated = ", r.start = date(row.start), r.revenue_share = row.revenue_share" * ("start" in supply)
    with neo4j.GraphDatabase.driver(login.uri, auth=(login.username, login.password)) as driver:
        driver.execute_query("CREATE CONSTRAINT FOR (f:Firm) REQUIRE f.id IS UNIQUE")
        for table, statement in (
            (firms, "MERGE (f:Firm {id: row.id}) SET f += row, f.imports = $imports"),
            (
                supply,
                "MATCH (a:Firm {id: row.supplier}) MATCH (b:Firm {id: row.customer}) "
                f"MERGE (a)-[r:SUPPLIES]->(b) SET r.imports = $imports{dated}",
            ),
        ):
            rows = table.to_dict("records")
            for start in range(0, len(rows), PEER_BATCH):
                batch = rows[start : start + PEER_BATCH]
                query = f"UNWIND $rows AS row {statement}"
                driver.execute_query(query, rows=batch, imports=["0123456789ab"])


def timed(name, server, *arguments):
    login, start = server.start(), time.perf_counter()
    process = Popen([sys.executable, *map(str, arguments)], stdout=DEVNULL, stderr=DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    assert status == 0, f"{name} failed"
    with neo4j.GraphDatabase.driver(login.uri, auth=(login.username, login.password)) as driver:
        counts = driver.execute_query("RETURN COUNT { (:Firm) }, COUNT { ()-[:SUPPLIES]->() }")
    stored = "{:,} firms, {:,} links".format(*counts.records[0])
    print(f"{name:16}{seconds:7.1f} s {usage.ru_maxrss / 1e3:6.0f} MB  {stored}", flush=True)
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--firms", type=int, default=100_000)
    parser.add_argument("--links", type=int, default=1_000_000)
    parser.add_argument("--dated", action="store_true", help="each link has a start and a share")
    parser.add_argument("--names", action="store_true", help="links name their firms")
    parser.add_argument("--step", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.step:
        step, folder = options.step[0], Path(options.step[1])
        sizes = (options.firms, options.links, options.dated, options.names)
        return peer(folder) if step == "peer" else write_store_graph(folder, *sizes)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        os.environ |= {"FIRMGRAPH_HOME": str(folder), "FIRMGRAPH_WORKSPACE": "ours"}
        # In another process, whose peak memory the contenders do not inherit.
        Popen([sys.executable, *sys.argv, "--step", "generate", folder]).wait()
        ours, theirs = (PrivateServer(folder / at) for at in ("workspaces/ours/neo4j", "peer"))
        try:
            first = timed("firmgraph", ours, "-m", "firmgraph", "ingest", folder)
            timed("firmgraph again", ours, "-m", "firmgraph", "ingest", folder)
            ours.stop()
            usual = timed("pandas, MERGE", theirs, __file__, "--step", "peer", folder)
            return print(f"firmgraph is {usual / first:.2f} times as fast")
        finally:
            ours.stop()
            theirs.stop()


if __name__ == "__main__":
    main()
