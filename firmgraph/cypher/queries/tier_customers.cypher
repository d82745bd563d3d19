// A firm's customers, their customers and so on: each once, at its nearest tier. Known links only.
// `via` is a firm one tier nearer that it buys from.
// `read_from` names the source of that link, if none of the user's own files states it.
// :param firm <firm>
// :param tiers = 2
// :param as_of = "today" <date>
MATCH (f:Firm {id: $firm})
// One tier at a time: matching whole paths would multiply at every hub.
WITH f, reduce(found = [[f]], step IN range(2, $tiers) | found + [COLLECT {
  UNWIND last(found) AS nearer
  MATCH (nearer)-[link:SUPPLIES]->(further:Firm)
  WHERE (coalesce(link.start <= date($as_of), true) AND coalesce(link.end >= date($as_of), true)
    AND coalesce(any(period IN link.periods WHERE left(period, 10) <= $as_of
      AND (period ENDS WITH '.' OR right(period, 10) >= $as_of)), true))
  RETURN DISTINCT further
}]) AS found
UNWIND range(1, $tiers) AS tier
UNWIND found[tier - 1] AS nearer
MATCH (nearer)-[link:SUPPLIES]->(other:Firm)
WHERE other <> f AND (coalesce(link.start <= date($as_of), true) AND coalesce(link.end >= date($as_of), true)
  AND coalesce(any(period IN link.periods WHERE left(period, 10) <= $as_of
    AND (period ENDS WITH '.' OR right(period, 10) >= $as_of)), true))
WITH other, tier, nearer.id AS via, link,
  CASE WHEN link.read_from_by_period IS NULL THEN link.read_from ELSE toString(last(
    [entry IN [text IN link.read_from_by_period | split(text, ' ')]
      WHERE left(entry[0], 10) <= $as_of
      AND (entry[0] ENDS WITH '.' OR right(entry[0], 10) >= $as_of) | entry[1]])) END AS read_from
// A link that the user's own files state comes first.
ORDER BY tier, read_from IS NOT NULL, via
WITH other, min(tier) AS tier, head(collect(via)) AS via, head(collect(link)) AS link
RETURN other.id AS customer, other.name AS name, tier, via, other.industry AS industry,
  other.country AS country,
  CASE WHEN link.read_from_by_period IS NULL THEN link.read_from ELSE toString(last(
    [entry IN [text IN link.read_from_by_period | split(text, ' ')]
      WHERE left(entry[0], 10) <= $as_of
      AND (entry[0] ENDS WITH '.' OR right(entry[0], 10) >= $as_of) | entry[1]])) END AS read_from,
  CASE WHEN link.products_by_period IS NULL THEN link.products ELSE nullIf(
    [entry IN [text IN link.products_by_period | [split(text, ' ')[0], text]]
      WHERE left(entry[0], 10) <= $as_of
      AND (entry[0] ENDS WITH '.' OR right(entry[0], 10) >= $as_of)
      | substring(entry[1], size(entry[0]) + 1)], []) END AS products
ORDER BY tier, customer
