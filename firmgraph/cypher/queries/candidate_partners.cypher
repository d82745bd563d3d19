// A firm's most probable new suppliers, customers, competitors and partners, from published predictions that no one has rejected.
// `stale` marks a prediction from before the latest import, correction or undo.
// :param firm <firm>
// :param role = "all" <all|supplier|customer|competitor|partner>
// :param k = 10             rows for each role
// :param model = "default"     ranker for supply and competitors, and typed for partners
WITH head(COLLECT {
  MATCH (n:Import|FirmgraphSchema) WITH coalesce(n.last_undo, n.changed, n.loaded) AS time
  WHERE time IS :: ZONED DATETIME RETURN max(time)
}) AS last_change
MATCH (f:Firm {id: $firm})-[p:PREDICTED]-(other:Firm)
WITH *, CASE startNode(p) WHEN f THEN p.rank_a ELSE p.rank_b END AS own_rank
// A rank of 0 marks a pair that only the other firm's list has.
WHERE coalesce(own_rank > 0, true)
  AND (p.model = $model OR ($model = 'default' AND p.model IN ['ranker', 'typed']))
  AND (EXISTS { (:Run {id: p.run, state: 'published'}) }
    AND NOT (p.replaced_by IS NOT NULL AND EXISTS { (:Run {id: p.replaced_by, state: 'published'}) }))
  AND NOT EXISTS {
    MATCH (d:Decision {kind: p.relation, accepted: false})
    WHERE d.firm_a IN [f.id, other.id] AND d.firm_b IN [f.id, other.id]
      AND (p.relation IN ['competitor', 'collaboration'] OR d.firm_a = startNode(p).id)
  }
WITH *, startNode(p) AS a, endNode(p) AS b
// A prediction that has since become a known link is no longer a candidate.
WHERE NOT CASE p.relation
  WHEN 'supply' THEN EXISTS { (a)-[known:SUPPLIES]->(b) WHERE
    (coalesce(known.start <= date(), true) AND coalesce(known.end >= date(), true)
      AND coalesce(any(period IN known.periods WHERE left(period, 10) <= toString(date())
        AND (period ENDS WITH '.' OR right(period, 10) >= toString(date()))), true)) }
  WHEN 'competitor' THEN EXISTS { (a)-[known:COMPETES_WITH]-(b) WHERE
    (coalesce(known.start <= date(), true) AND coalesce(known.end >= date(), true)
      AND coalesce(any(period IN known.periods WHERE left(period, 10) <= toString(date())
        AND (period ENDS WITH '.' OR right(period, 10) >= toString(date()))), true)) }
  WHEN 'collaboration' THEN EXISTS { (a)-[known:COLLABORATES_WITH]-(b) WHERE
    (coalesce(known.start <= date(), true) AND coalesce(known.end >= date(), true)
      AND coalesce(any(period IN known.periods WHERE left(period, 10) <= toString(date())
        AND (period ENDS WITH '.' OR right(period, 10) >= toString(date()))), true)) }
  ELSE false
END
WITH *,
  CASE p.relation
    WHEN 'supply' THEN CASE startNode(p) WHEN f THEN 'customer' ELSE 'supplier' END
    WHEN 'competitor' THEN 'competitor'
    WHEN 'collaboration' THEN 'partner'
  END AS role
WHERE $role IN ['all', role]
WITH * ORDER BY own_rank, p.probability DESC, other.id
WITH last_change, f, role, collect({other: other, p: p})[..$k] AS best
UNWIND range(1, size(best)) AS rank
WITH *, best[rank - 1] AS row
RETURN f.id AS firm, row.other.id AS candidate, rank, row.p.probability AS probability,
  row.p.lift AS lift, role, row.other.name AS name, row.other.industry AS industry,
  CASE role WHEN 'partner' THEN row.p.type END AS type, row.p.strength AS strength,
  CASE row.p.direction
    WHEN 'mutual' THEN 'both'
    WHEN 'forward' THEN CASE startNode(row.p) WHEN f THEN 'firm' ELSE 'other' END
  END AS provider,
  coalesce(row.p.reason STARTS WITH 'no direct evidence' OR row.p.lift < 1, false) AS weak,
  EXISTS { (made:Run {id: row.p.run})
    WHERE coalesce(made.graph_read, made.started) < last_change } AS stale,
  row.p.basis AS basis, row.p.reason AS reason
ORDER BY role, rank
