"""Keep trees in PostgreSQL as vectors alone, search them by HNSW, and decode the hits.

    pip install pgvector "psycopg[binary]"
    python examples/pgvector_search.py "dbname=mine" examples/treebank.mrg "(NP (DT the) (NN fox))"

The server needs pgvector 0.7 or later. The table is temporary, and goes when the script ends.
"""

import argparse

import psycopg
from pgvector import HalfVector
from pgvector.psycopg import register_vector

import treevec
from treevec.search import edit_distance

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("database", help="a connection string")
parser.add_argument("trees", help="a file or folder of trees")
parser.add_argument("query", help="a tree")
parser.add_argument("-k", type=int, default=3, help="how many hits to print")
arguments = parser.parse_args()

trees = treevec.read(arguments.trees)
[query] = treevec.loads(arguments.query)
space = treevec.TreeSpace().fit(trees)  # To search from another process, keep it with `save`.

with psycopg.connect(arguments.database) as database:
    database.execute("CREATE EXTENSION IF NOT EXISTS vector")
    register_vector(database)
    database.execute("CREATE TEMPORARY TABLE trees (origin text, tree halfvec(1024))")
    with database.cursor().copy("COPY trees FROM STDIN (FORMAT BINARY)") as copy:
        copy.set_types(["text", "halfvec"])
        for tree, vector in zip(trees, space.encode(trees), strict=True):
            copy.write_row([str(tree.origin), HalfVector(vector)])
    database.execute("CREATE INDEX ON trees USING hnsw (tree halfvec_l2_ops)")

    database.execute("SET hnsw.ef_search = 100")  # The index gives no more rows than this.
    database.execute("SET enable_seqscan = off")  # A table this small would be read whole.
    nearest = "SELECT origin, tree FROM trees ORDER BY tree <-> %s LIMIT 100"
    point = [HalfVector(space.encode([query], lossy=True)[0])]
    plan = [line for [line] in database.execute(f"EXPLAIN (COSTS OFF) {nearest}", point)]
    origins, vectors = zip(*database.execute(nearest, point), strict=True)

results = space.decode(vectors)
print(plan[1].strip(" ->"))
print(f"{sum(result.exact for result in results)} of {len(results)} candidates decoded exactly")
edits = [edit_distance(query, result.tree) for result in results]
for row in sorted(range(len(results)), key=edits.__getitem__)[: arguments.k]:
    print(f"{edits[row]} edits, {origins[row]}: {treevec.dumps(results[row].tree)}", end="")
