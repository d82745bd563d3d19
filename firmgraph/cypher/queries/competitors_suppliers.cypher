// Firms that supply a firm's known competitors but not the firm, the most widely used first.
// `read_from` marks one that only links from a filing or another source lead to.
// :param firm <firm>
// :param as_of = "today" <date>
MATCH (f:Firm {id: $firm})-[competes:COMPETES_WITH]-(rival:Firm)<-[supplies:SUPPLIES]-(s:Firm)
WHERE s <> f
  AND all(link IN [competes, supplies] WHERE (coalesce(link.start <= date($as_of), true) AND coalesce(link.end >= date($as_of), true)
    AND coalesce(any(period IN link.periods WHERE left(period, 10) <= $as_of
      AND (period ENDS WITH '.' OR right(period, 10) >= $as_of)), true)))
  AND NOT EXISTS { (s)-[ours:SUPPLIES]->(f) WHERE (coalesce(ours.start <= date($as_of), true) AND coalesce(ours.end >= date($as_of), true)
    AND coalesce(any(period IN ours.periods WHERE left(period, 10) <= $as_of
      AND (period ENDS WITH '.' OR right(period, 10) >= $as_of)), true)) }
WITH s, rival, head([source IN [link IN [supplies, competes] |
    CASE WHEN link.read_from_by_period IS NULL THEN link.read_from ELSE toString(last(
      [entry IN [text IN link.read_from_by_period | split(text, ' ')]
        WHERE left(entry[0], 10) <= $as_of
        AND (entry[0] ENDS WITH '.' OR right(entry[0], 10) >= $as_of) | entry[1]])) END
  ] WHERE source IS NOT NULL]) AS source,
  CASE WHEN supplies.products_by_period IS NULL THEN supplies.products ELSE nullIf(
    [entry IN [text IN supplies.products_by_period | [split(text, ' ')[0], text]]
      WHERE left(entry[0], 10) <= $as_of
      AND (entry[0] ENDS WITH '.' OR right(entry[0], 10) >= $as_of)
      | substring(entry[1], size(entry[0]) + 1)], []) END AS sold
ORDER BY rival.name
RETURN s.id AS supplier, s.name AS name, count(rival) AS competitors_supplied,
  collect(rival.name) AS competitors, s.industry AS industry, s.country AS country,
  CASE count(source) WHEN count(*) THEN min(source) END AS read_from,
  reduce(found = [], named IN collect(CASE WHEN sold IS :: LIST<STRING> NOT NULL THEN sold ELSE [] END) |
    found + [product IN named WHERE NOT product IN found]) AS products
ORDER BY competitors_supplied DESC, supplier
