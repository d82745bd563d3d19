// The known suppliers that two firms have in common.
// :param firm_a <firm>
// :param firm_b <firm>
// :param as_of = "today" <date>
MATCH (:Firm {id: $firm_a})<-[to_a:SUPPLIES]-(s:Firm)-[to_b:SUPPLIES]->(:Firm {id: $firm_b})
WHERE all(link IN [to_a, to_b] WHERE (coalesce(link.start <= date($as_of), true) AND coalesce(link.end >= date($as_of), true)
  AND coalesce(any(period IN link.periods WHERE left(period, 10) <= $as_of
    AND (period ENDS WITH '.' OR right(period, 10) >= $as_of)), true)))
RETURN s.id AS supplier, s.name AS name, s.industry AS industry, s.country AS country,
  head([source IN [link IN [to_a, to_b] |
    CASE WHEN link.read_from_by_period IS NULL THEN link.read_from ELSE toString(last(
      [entry IN [text IN link.read_from_by_period | split(text, ' ')]
        WHERE left(entry[0], 10) <= $as_of
        AND (entry[0] ENDS WITH '.' OR right(entry[0], 10) >= $as_of) | entry[1]])) END
  ] WHERE source IS NOT NULL]) AS read_from,
  CASE WHEN to_a.products_by_period IS NULL THEN to_a.products ELSE nullIf(
    [entry IN [text IN to_a.products_by_period | [split(text, ' ')[0], text]]
      WHERE left(entry[0], 10) <= $as_of
      AND (entry[0] ENDS WITH '.' OR right(entry[0], 10) >= $as_of)
      | substring(entry[1], size(entry[0]) + 1)], []) END AS products_a,
  CASE WHEN to_b.products_by_period IS NULL THEN to_b.products ELSE nullIf(
    [entry IN [text IN to_b.products_by_period | [split(text, ' ')[0], text]]
      WHERE left(entry[0], 10) <= $as_of
      AND (entry[0] ENDS WITH '.' OR right(entry[0], 10) >= $as_of)
      | substring(entry[1], size(entry[0]) + 1)], []) END AS products_b
ORDER BY supplier
