// A firm's known links, and its published predictions that no one has rejected.
// `role` is what the neighbour is to the firm. Known links come first, best-connected neighbours first.
// `stale` marks a prediction from before the latest import, correction or undo.
// `read_from` names the source of a known link that none of the user's own files states.
// :param firm <firm>
// :param limit = 25             rows for each role, known and predicted apart
// :param model = "default"     ranker for supply and competitors, and typed for partners
// :param min_probability = 0.0
// :param industry = ""         only neighbours of this industry
// :param country = ""
// :param as_of = "today" <date>
WITH head(COLLECT {
  MATCH (n:Import|FirmgraphSchema) WITH coalesce(n.last_undo, n.changed, n.loaded) AS time
  WHERE time IS :: ZONED DATETIME RETURN max(time)
}) AS last_change
MATCH (f:Firm {id: $firm})
CALL (f) {
  MATCH (f)-[link:SUPPLIES|COMPETES_WITH|COLLABORATES_WITH|OWNS]-(other:Firm)
  WHERE (coalesce(link.start <= date($as_of), true) AND coalesce(link.end >= date($as_of), true)
    AND coalesce(any(period IN link.periods WHERE left(period, 10) <= $as_of
      AND (period ENDS WITH '.' OR right(period, 10) >= $as_of)), true))
  RETURN other, 'known' AS status, link,
    CASE {SUPPLIES: 'supply', COMPETES_WITH: 'competitor', COLLABORATES_WITH: 'collaboration', OWNS: 'ownership'}[type(link)]
      WHEN 'supply' THEN CASE startNode(link) WHEN f THEN 'customer' ELSE 'supplier' END
      WHEN 'competitor' THEN 'competitor'
      WHEN 'collaboration' THEN 'partner'
      WHEN 'ownership' THEN CASE startNode(link) WHEN f THEN 'subsidiary' ELSE 'owner' END
    END AS role,
    COUNT { (other)-[:SUPPLIES]-() } AS weight, null AS own_rank
  UNION
  MATCH (f)-[p:PREDICTED]-(other:Firm)
  WITH *, CASE startNode(p) WHEN f THEN p.rank_a ELSE p.rank_b END AS own_rank
  // A rank of 0 marks a pair that only the other firm's list has.
  WHERE coalesce(own_rank > 0, true) AND p.probability >= $min_probability
    AND (p.model = $model OR ($model = 'default' AND p.model IN ['ranker', 'typed']))
    AND EXISTS { (:Run {id: p.run, state: 'published'}) }
    AND NOT EXISTS {
      MATCH (d:Decision {kind: p.relation, accepted: false})
      WHERE d.firm_a IN [f.id, other.id] AND d.firm_b IN [f.id, other.id]
        AND (p.relation IN ['competitor', 'collaboration'] OR d.firm_a = startNode(p).id)
    }
  WITH *, startNode(p) AS a, endNode(p) AS b
  // A prediction that has since become a known link is shown as known.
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
  RETURN other, 'predicted' AS status, p AS link,
    CASE p.relation
      WHEN 'supply' THEN CASE startNode(p) WHEN f THEN 'customer' ELSE 'supplier' END
      WHEN 'competitor' THEN 'competitor'
      WHEN 'collaboration' THEN 'partner'
    END AS role,
    p.probability AS weight, own_rank
}
WITH * WHERE ($industry = '' OR other.industry = $industry) AND ($country = '' OR other.country = $country)
WITH * ORDER BY own_rank, weight DESC, other.id
WITH last_change, f, status, role, collect({other: other, link: link}) AS found
ORDER BY status, role
UNWIND found[..$limit] AS row
RETURN f.id AS firm, row.other.id AS neighbour, row.other.name AS name, row.other.industry AS industry,
  role, status, row.link.probability AS probability, row.link.lift AS lift,
  CASE role WHEN 'partner' THEN row.link.type END AS type,
  CASE row.link.direction
    WHEN 'mutual' THEN 'both'
    WHEN 'forward' THEN CASE startNode(row.link) WHEN f THEN 'firm' ELSE 'other' END
  END AS provider,
  size(found) AS total, row.link.reason AS reason, row.other.country AS country,
  row.link.model AS model, toString(row.link.start) AS start, toString(row.link.end) AS end,
  toString(row.link.last_seen) AS last_seen,
  CASE WHEN row.link.revenue_share_by_period IS NULL THEN row.link.revenue_share ELSE toFloat(last(
    [entry IN [text IN row.link.revenue_share_by_period | split(text, ' ')]
      WHERE left(entry[0], 10) <= $as_of
      AND (entry[0] ENDS WITH '.' OR right(entry[0], 10) >= $as_of) | entry[1]])) END AS revenue_share,
  CASE WHEN row.link.cost_share_by_period IS NULL THEN row.link.cost_share ELSE toFloat(last(
    [entry IN [text IN row.link.cost_share_by_period | split(text, ' ')]
      WHERE left(entry[0], 10) <= $as_of
      AND (entry[0] ENDS WITH '.' OR right(entry[0], 10) >= $as_of) | entry[1]])) END AS cost_share,
  CASE WHEN row.link.share_by_period IS NULL THEN row.link.share ELSE toFloat(last(
    [entry IN [text IN row.link.share_by_period | split(text, ' ')]
      WHERE left(entry[0], 10) <= $as_of
      AND (entry[0] ENDS WITH '.' OR right(entry[0], 10) >= $as_of) | entry[1]])) END AS share,
  COLLECT { UNWIND row.link.imports AS id MATCH (i:Import {id: id}) RETURN i.file } AS files,
  coalesce(row.link.reason STARTS WITH 'no direct evidence' OR row.link.lift < 1, false) AS weak,
  EXISTS { (made:Run {id: row.link.run})
    WHERE coalesce(made.graph_read, made.started) < last_change } AS stale,
  CASE WHEN row.link.read_from_by_period IS NULL THEN row.link.read_from ELSE toString(last(
    [entry IN [text IN row.link.read_from_by_period | split(text, ' ')]
      WHERE left(entry[0], 10) <= $as_of
      AND (entry[0] ENDS WITH '.' OR right(entry[0], 10) >= $as_of) | entry[1]])) END AS read_from,
  row.link.filing AS filing, row.link.filed AS filed,
  CASE status WHEN 'known' THEN row.link.confidence END AS confidence, row.link.quote AS quote
