// Firms that supply a firm's known competitors but not the firm, the most widely used first.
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
WITH s, rival ORDER BY rival.name
RETURN s.id AS supplier, s.name AS name, count(rival) AS competitors_supplied,
  collect(rival.name) AS competitors, s.industry AS industry, s.country AS country
ORDER BY competitors_supplied DESC, supplier
