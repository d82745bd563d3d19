// A shortest chain of known links between two firms, one row a step. No rows if none is within 10 steps.
// :param firm_a <firm>
// :param firm_b <firm>
// :param as_of = "today" <date>
MATCH (a:Firm {id: $firm_a}), (b:Firm {id: $firm_b})
WHERE a <> b
MATCH chain = shortestPath((a)-[links:SUPPLIES|COMPETES_WITH|COLLABORATES_WITH|OWNS*..10]-(b))
WHERE all(link IN links WHERE (coalesce(link.start <= date($as_of), true) AND coalesce(link.end >= date($as_of), true)
  AND coalesce(any(period IN link.periods WHERE left(period, 10) <= $as_of
    AND (period ENDS WITH '.' OR right(period, 10) >= $as_of)), true)))
UNWIND range(1, length(chain)) AS step
WITH step, nodes(chain)[step - 1] AS here, links[step - 1] AS link, nodes(chain)[step] AS there
RETURN step, here.id AS firm, here.name AS name,
  CASE {SUPPLIES: 'supply', COMPETES_WITH: 'competitor', COLLABORATES_WITH: 'collaboration', OWNS: 'ownership'}[type(link)]
    WHEN 'supply' THEN CASE startNode(link) WHEN here THEN 'supplies' ELSE 'buys from' END
    WHEN 'competitor' THEN 'competes with'
    WHEN 'collaboration' THEN 'collaborates with'
    WHEN 'ownership' THEN CASE startNode(link) WHEN here THEN 'owns' ELSE 'is owned by' END
  END AS link,
  there.id AS next_firm, there.name AS next_name,
  CASE WHEN link.read_from_by_period IS NULL THEN link.read_from ELSE toString(last(
    [entry IN [text IN link.read_from_by_period | split(text, ' ')]
      WHERE left(entry[0], 10) <= $as_of
      AND (entry[0] ENDS WITH '.' OR right(entry[0], 10) >= $as_of) | entry[1]])) END AS read_from,
  CASE WHEN link.products_by_period IS NULL THEN link.products ELSE nullIf(
    [entry IN [text IN link.products_by_period | [split(text, ' ')[0], text]]
      WHERE left(entry[0], 10) <= $as_of
      AND (entry[0] ENDS WITH '.' OR right(entry[0], 10) >= $as_of)
      | substring(entry[1], size(entry[0]) + 1)], []) END AS products,
  CASE WHEN link.details_by_period IS NULL THEN link.details ELSE nullIf(
    [entry IN [text IN link.details_by_period | [split(text, ' ')[0], text]]
      WHERE left(entry[0], 10) <= $as_of
      AND (entry[0] ENDS WITH '.' OR right(entry[0], 10) >= $as_of)
      | substring(entry[1], size(entry[0]) + 1)], []) END AS details
ORDER BY step
