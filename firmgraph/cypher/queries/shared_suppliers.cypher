// The known suppliers that two firms have in common.
// :param firm_a <firm>
// :param firm_b <firm>
// :param as_of = "today" <date>
MATCH (:Firm {id: $firm_a})<-[to_a:SUPPLIES]-(s:Firm)-[to_b:SUPPLIES]->(:Firm {id: $firm_b})
WHERE all(link IN [to_a, to_b] WHERE (coalesce(link.start <= date($as_of), true) AND coalesce(link.end >= date($as_of), true)
  AND coalesce(any(period IN link.periods WHERE left(period, 10) <= $as_of
    AND (period ENDS WITH '.' OR right(period, 10) >= $as_of)), true)))
RETURN s.id AS supplier, s.name AS name, s.industry AS industry, s.country AS country
ORDER BY supplier
