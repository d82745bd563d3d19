// A model's published answers beside the gold of their own relation, disagreements first.
// Gold is a known link for supply and competitor, and an annotated pair for collaboration.
// A missing link is no proof of "no", so there `gold` and `agrees` are null.
// `trained_on` marks links that were already known when the model answered.
// :param relation = "supply" <supply|competitor|collaboration>
// :param model = "ranker"
// :param limit = 1000
MATCH (run:Run {state: 'published', model: $model, relation: $relation})
CALL (run) {
  MATCH (j:Judgement {run: run.id})
  MATCH (a:Firm {id: j.firm_a}), (b:Firm {id: j.firm_b})
  RETURN a, b, j.answer AS answer, j.probability AS probability, j.known AS trained_on
  UNION
  // Candidates from `predict`, which have no judgement of their own.
  MATCH (a:Firm)-[p:PREDICTED {run: run.id}]->(b:Firm)
  WHERE run.kind = 'predict'
    AND NOT EXISTS { (:Judgement {firm_a: a.id, firm_b: b.id, model: $model, relation: $relation}) }
  RETURN a, b, 'yes' AS answer, p.probability AS probability, false AS trained_on
}
WITH *,
  CASE $relation
    WHEN 'supply' THEN head([(a)-[k:SUPPLIES]->(b) | k.end IS NULL OR k.end >= date()])
    WHEN 'competitor' THEN head([(a)-[k:COMPETES_WITH]-(b) | k.end IS NULL OR k.end >= date()])
    ELSE head([(a)-[label:ANNOTATED]-(b) | label.opportunity])
  END AS truth
WITH *, CASE truth WHEN true THEN 'yes' WHEN false THEN 'no' END AS gold
RETURN a.id AS firm_a, b.id AS firm_b, a.name AS name_a, b.name AS name_b, probability, answer, gold,
  answer = gold AS agrees, trained_on
ORDER BY agrees, probability DESC, firm_a, firm_b
LIMIT $limit
