// A model's published answers beside the gold of their own relation, disagreements first.
// Gold is a known link for supply and competitor, and an annotated pair for collaboration.
// A missing link is no proof of "no", so there `gold` and `agrees` are null.
// `trained_on` marks pairs whose link or label was in the graph that the model was trained on.
// :param relation = "supply" <supply|competitor|collaboration>
// :param model = "default"     ranker, or typed for collaboration
// :param limit = 1000
MATCH (run:Run {state: 'published', relation: $relation})
WHERE (run.model = $model OR ($model = 'default' AND run.model IN ['ranker', 'typed']))
CALL (run) {
  MATCH (j:Judgement {run: run.id})
  WHERE NOT (j.replaced_by IS NOT NULL AND EXISTS { (:Run {id: j.replaced_by, state: 'published'}) })
  MATCH (a:Firm {id: j.firm_a}), (b:Firm {id: j.firm_b})
  RETURN a, b, j AS said, j.direction AS direction,
    coalesce(j.trained_on, j.known AND j.llm IS NULL) AS trained_on
  UNION
  // Candidates from `predict`, which have no judgement of their own. Of the many that have no gold,
  // only the most probable can be in the result.
  WITH run WHERE run.kind = 'predict'
  CALL (run) {
    MATCH (a:Firm)
    WITH a, CASE $relation
      WHEN 'supply' THEN [(a)-[:SUPPLIES]->(b) | b]
      WHEN 'competitor' THEN [(a)-[:COMPETES_WITH]-(b) | b]
      ELSE [(a)-[:ANNOTATED]-(b) | b]
    END AS with_gold
    WHERE with_gold <> []
    MATCH (a)-[p:PREDICTED]->(b) WHERE b IN with_gold
    // SKIP 0 keeps the planner from reading every edge's properties first.
    WITH a, b, p SKIP 0
    WITH a, b, p WHERE p.run = run.id AND b:Firm AND NOT (p.replaced_by IS NOT NULL AND EXISTS { (:Run {id: p.replaced_by, state: 'published'}) })
      AND NOT EXISTS {
        (j:Judgement {firm_a: a.id, firm_b: b.id, model: run.model, relation: $relation})
        WHERE (EXISTS { (:Run {id: j.run, state: 'published'}) }
            AND NOT (j.replaced_by IS NOT NULL AND EXISTS { (:Run {id: j.replaced_by, state: 'published'}) }))
      }
    RETURN a, b, p
    UNION
    MATCH ()-[p:PREDICTED {run: run.id}]->() USING INDEX p:PREDICTED(run)
    WITH p, p.probability AS probability ORDER BY probability DESC SKIP 0
    WITH startNode(p) AS a, endNode(p) AS b, p, probability
    WHERE a:Firm AND b:Firm AND NOT (p.replaced_by IS NOT NULL AND EXISTS { (:Run {id: p.replaced_by, state: 'published'}) })
      AND NOT EXISTS {
        (j:Judgement {firm_a: a.id, firm_b: b.id, model: run.model, relation: $relation})
        WHERE (EXISTS { (:Run {id: j.run, state: 'published'}) }
            AND NOT (j.replaced_by IS NOT NULL AND EXISTS { (:Run {id: j.replaced_by, state: 'published'}) }))
      }
    WITH a, b, p, probability ORDER BY probability DESC, a.id, b.id LIMIT $limit
    RETURN a, b, p
  }
  RETURN a, b, p AS said, {forward: 'A2B', mutual: 'Bidirectional'}[p.direction] AS direction,
    false AS trained_on
}
WITH *, head([(a)-[label:ANNOTATED]-(b) WHERE $relation = 'collaboration' | label]) AS label
WITH *,
  CASE $relation
    WHEN 'supply' THEN head([(a)-[known:SUPPLIES]->(b) |
      (coalesce(known.start <= date(), true) AND coalesce(known.end >= date(), true)
        AND coalesce(any(period IN known.periods WHERE left(period, 10) <= toString(date())
          AND (period ENDS WITH '.' OR right(period, 10) >= toString(date()))), true))])
    WHEN 'competitor' THEN head([(a)-[known:COMPETES_WITH]-(b) |
      (coalesce(known.start <= date(), true) AND coalesce(known.end >= date(), true)
        AND coalesce(any(period IN known.periods WHERE left(period, 10) <= toString(date())
          AND (period ENDS WITH '.' OR right(period, 10) >= toString(date()))), true))])
    ELSE label.opportunity
  END AS truth,
  CASE $relation
    WHEN 'supply' THEN head([(a)-[known:SUPPLIES]->(b) | known.read_from])
    WHEN 'competitor' THEN head([(a)-[known:COMPETES_WITH]-(b) | known.read_from])
  END AS read_from,
  CASE startNode(label)
    WHEN a THEN label.direction
    ELSE {A2B: 'B2A', B2A: 'A2B', Bidirectional: 'Bidirectional'}[label.direction]
  END AS gold_direction
WITH *, CASE truth WHEN true THEN 'yes' WHEN false THEN 'no' END AS gold
RETURN a.id AS firm_a, b.id AS firm_b, a.name AS name_a, b.name AS name_b,
  said.probability AS probability, said.answer AS answer, gold, said.answer = gold AS agrees,
  said.strength AS strength, label.strength AS gold_strength, said.type AS type,
  label.type AS gold_type, direction, gold_direction, trained_on, label.stratum AS stratum,
  said.language AS language, said.reason AS reason, read_from
ORDER BY agrees, probability DESC, firm_a, firm_b
LIMIT $limit
