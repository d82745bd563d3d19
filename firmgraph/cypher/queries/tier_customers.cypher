// A firm's customers, their customers and so on: each once, at its nearest tier. Known links only.
// `via` is a firm one tier nearer that it buys from.
// :param firm <firm>
// :param tiers = 2
MATCH (f:Firm {id: $firm})
// One tier at a time: matching whole paths would multiply at every hub.
WITH f, reduce(found = [[{firm: f}]], step IN range(1, $tiers) | found + [COLLECT {
  UNWIND last(found) AS reached
  WITH reached.firm AS nearer
  MATCH (nearer)-[link:SUPPLIES]->(further:Firm)
  WHERE link.end IS NULL OR link.end >= date()
  WITH further, min(nearer.id) AS via
  RETURN {firm: further, via: via}
}]) AS found
UNWIND range(1, $tiers) AS tier
UNWIND found[tier] AS reached
WITH f, reached.firm AS other, reached.via AS via, tier ORDER BY tier
WITH f, other, min(tier) AS tier, head(collect(via)) AS via
WHERE other <> f
RETURN other.id AS customer, other.name AS name, tier, via, other.industry AS industry, other.country AS country
ORDER BY tier, customer
