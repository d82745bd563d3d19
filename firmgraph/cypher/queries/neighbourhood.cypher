// A firm's known links, and its published predictions that no one has rejected.
// `role` is what the neighbour is to the firm. Known links come first, best-connected neighbours first.
// `stale` marks a prediction from before the latest import, correction or undo.
// `read_from` names the source of a known link that none of the user's own files states.
// `decision` marks an accepted lead. It comes first, and has no probability if none is stored. A past date has no leads.
// `matches` is false for a neighbour that fails the filters, and is kept because it leads to a firm that passes them.
// `products` and `details` are what the link's rows say is traded, and their other columns.
// :param firm <firm>
// :param limit = 25             rows for each role, known and predicted apart
// :param model = "default"     ranker for supply and competitors, and typed for partners
// :param min_probability = 0.0
// :param industry = ""         only neighbours of this industry
// :param country = ""
// :param as_of = "today" <date>
// :param role = "all" <all|supplier|customer|competitor|partner|owner|subsidiary>
// :param tiers = 1             2 or 3 to keep neighbours through which a firm of that industry and country is reached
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
    COUNT { (other)-[:SUPPLIES]-() } AS weight, null AS own_rank, null AS decision
  UNION
  CALL (f) {
    MATCH (f)-[p:PREDICTED]-(other:Firm)
    WHERE (p.model = $model OR ($model = 'default' AND p.model IN ['ranker', 'typed']))
      AND (EXISTS { (:Run {id: p.run, state: 'published'}) }
        AND NOT (p.replaced_by IS NOT NULL AND EXISTS { (:Run {id: p.replaced_by, state: 'published'}) }))
      AND NOT EXISTS {
        MATCH (d:Decision {kind: p.relation, accepted: false})
        WHERE d.firm_a IN [f.id, other.id] AND d.firm_b IN [f.id, other.id]
          AND (p.relation IN ['competitor', 'collaboration'] OR d.firm_a = startNode(p).id)
      }
    RETURN other, startNode(p) AS first, p.relation AS relation, p, null AS d
    UNION ALL
    // An accepted lead outlives its prediction. An accepted review made an import, and is no lead.
    MATCH (d:Decision {accepted: true})
    WHERE $model <> 'none' AND f.id IN [d.firm_a, d.firm_b] AND d.import IS NULL
      AND d.kind IN ['supply', 'competitor', 'collaboration']
    MATCH (other:Firm {id: CASE d.firm_a WHEN f.id THEN d.firm_b ELSE d.firm_a END})
    RETURN other, CASE d.firm_a WHEN f.id THEN f ELSE other END AS first, d.kind AS relation,
      null AS p, d
  }
  WITH other, relation, collect(p) AS predictions, head(collect(d)) AS decision, head(collect(first)) AS a,
    CASE relation
      WHEN 'supply' THEN CASE first WHEN f THEN 'customer' ELSE 'supplier' END
      WHEN 'competitor' THEN 'competitor'
      WHEN 'collaboration' THEN 'partner'
    END AS role
  UNWIND CASE predictions WHEN [] THEN [null] ELSE predictions END AS p
  WITH *, CASE a WHEN f THEN other ELSE f END AS b,
    CASE WHEN decision IS NULL THEN CASE startNode(p) WHEN f THEN p.rank_a ELSE p.rank_b END ELSE -1 END AS own_rank
  // A rank of 0 marks a pair that only the other firm's list has.
  WHERE coalesce(own_rank <> 0, true) AND coalesce(p.probability, 0) >= $min_probability
    // A prediction that has since become a known link is shown as known.
    AND NOT CASE relation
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
  RETURN other, 'predicted' AS status, p AS link, role, coalesce(p.probability, 0) AS weight,
    own_rank, decision
}
WITH *, coalesce((($industry = '' OR other.industry = $industry) AND ($country = '' OR other.country = $country)), false) AS matches
WHERE $role IN ['all', role] AND (status = 'known' OR date($as_of) >= date())
  AND CASE WHEN matches THEN true WHEN status <> 'known' OR $tiers < 2 THEN false ELSE EXISTS {
    MATCH (other)-[to_second:SUPPLIES|OWNS]-(second:Firm)
    WHERE second <> f AND type(to_second) = type(link) AND (startNode(to_second) = other) = (startNode(link) = f)
      AND (coalesce(to_second.start <= date($as_of), true) AND coalesce(to_second.end >= date($as_of), true)
        AND coalesce(any(period IN to_second.periods WHERE left(period, 10) <= $as_of
          AND (period ENDS WITH '.' OR right(period, 10) >= $as_of)), true))
      AND CASE WHEN (($industry = '' OR second.industry = $industry) AND ($country = '' OR second.country = $country)) THEN true
      WHEN $tiers < 3 THEN false ELSE EXISTS {
        MATCH (second)-[to_third:SUPPLIES|OWNS]-(third:Firm)
        WHERE third <> f AND (($industry = '' OR third.industry = $industry) AND ($country = '' OR third.country = $country))
          AND type(to_third) = type(link) AND (startNode(to_third) = second) = (startNode(link) = f)
          AND (coalesce(to_third.start <= date($as_of), true) AND coalesce(to_third.end >= date($as_of), true)
            AND coalesce(any(period IN to_third.periods WHERE left(period, 10) <= $as_of
              AND (period ENDS WITH '.' OR right(period, 10) >= $as_of)), true))
      } END
  } END
WITH * ORDER BY own_rank, weight DESC, other.id, link.type
WITH last_change, f, status, role, matches, collect({other: other, link: link, decision: decision}) AS found
ORDER BY status, role, matches DESC
UNWIND found[..$limit] AS row
RETURN f.id AS firm, row.other.id AS neighbour, row.other.name AS name, row.other.industry AS industry,
  role, status, row.link.probability AS probability, row.link.lift AS lift,
  CASE role WHEN 'partner' THEN row.link.type END AS type,
  CASE row.link.direction
    WHEN 'mutual' THEN 'both'
    WHEN 'forward' THEN CASE startNode(row.link) WHEN f THEN 'firm' ELSE 'other' END
  END AS provider,
  size(found) AS total, row.link.reason AS reason, row.other.country AS country,
  matches, CASE WHEN row.decision.accepted THEN 'accepted' END AS decision,
  row.decision.note AS decision_note, row.decision.author AS decided_by,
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
  CASE WHEN row.link.amount_by_period IS NULL THEN row.link.amount ELSE toFloat(last(
    [entry IN [text IN row.link.amount_by_period | split(text, ' ')]
      WHERE left(entry[0], 10) <= $as_of
      AND (entry[0] ENDS WITH '.' OR right(entry[0], 10) >= $as_of) | entry[1]])) END AS amount,
  CASE WHEN row.link.currency_by_period IS NULL THEN row.link.currency ELSE toString(last(
    [entry IN [text IN row.link.currency_by_period | split(text, ' ')]
      WHERE left(entry[0], 10) <= $as_of
      AND (entry[0] ENDS WITH '.' OR right(entry[0], 10) >= $as_of) | entry[1]])) END AS currency,
  COLLECT { UNWIND row.link.imports AS id MATCH (i:Import {id: id}) RETURN DISTINCT i.file } AS files,
  coalesce(row.link.reason STARTS WITH 'no direct evidence' OR row.link.lift < 1, false) AS weak,
  EXISTS { (made:Run {id: row.link.run})
    WHERE coalesce(made.graph_read, made.started) < last_change } AS stale,
  CASE WHEN row.link.read_from_by_period IS NULL THEN row.link.read_from ELSE toString(last(
    [entry IN [text IN row.link.read_from_by_period | split(text, ' ')]
      WHERE left(entry[0], 10) <= $as_of
      AND (entry[0] ENDS WITH '.' OR right(entry[0], 10) >= $as_of) | entry[1]])) END AS read_from,
  row.link.filing AS filing, row.link.filed AS filed,
  CASE status WHEN 'known' THEN row.link.confidence END AS confidence, row.link.quote AS quote,
  row.link.products AS products, row.link.details AS details
