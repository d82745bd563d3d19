// A firm's suppliers, their suppliers and so on: each once, at its nearest tier. Known links only.
// `via` is a firm one tier nearer that it supplies.
// `read_from` names the source of that link, if none of the user's own files states it.
// :param firm <firm>
// :param tiers = 2
// :param as_of = "today" <date>
MATCH (f:Firm {id: $firm})
// One tier at a time: matching whole paths would multiply at every hub.
WITH f, reduce(found = [[f]], step IN range(2, $tiers) | found + [COLLECT {
  UNWIND last(found) AS nearer
  MATCH (nearer)<-[link:SUPPLIES]-(further:Firm)
  WHERE {{ holds_on("link", "$as_of") | indent(2) }}
  RETURN DISTINCT further
}]) AS found
UNWIND range(1, $tiers) AS tier
UNWIND found[tier - 1] AS nearer
MATCH (nearer)<-[link:SUPPLIES]-(other:Firm)
WHERE other <> f AND {{ holds_on("link", "$as_of") }}
WITH other, tier, nearer.id AS via, link,
  {{ read_from("link", "$as_of") | indent(2) }} AS read_from
// A link that the user's own files state comes first.
ORDER BY tier, read_from IS NOT NULL, via
WITH other, min(tier) AS tier, head(collect(via)) AS via, head(collect(link)) AS link
RETURN other.id AS supplier, other.name AS name, tier, via, other.industry AS industry,
  other.country AS country,
  {{ read_from("link", "$as_of") | indent(2) }} AS read_from,
  {{ texts_on("link", "products", "$as_of") | indent(2) }} AS products
ORDER BY tier, supplier
