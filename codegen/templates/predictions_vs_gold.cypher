// A model's published answers beside the gold of their own relation, disagreements first.
// Gold is a known link for supply and competitor, and an annotated pair for collaboration.
// A missing link is no proof of "no", so there `gold` and `agrees` are null.
// `trained_on` marks pairs whose link or label was in the graph that the model was trained on.
// :param relation = "supply" <{{ PREDICTED_RELATIONS | join("|") }}>
// :param model = "default"     ranker, or typed for collaboration
// :param limit = 1000
{%- set is_unjudged %}NOT {{ is_replaced("p") }}
AND NOT EXISTS {
  (j:Judgement {firm_a: a.id, firm_b: b.id, model: run.model, relation: $relation})
  WHERE {{ is_published("j") | indent(4) }}
}{% endset %}
MATCH (run:Run {state: 'published', relation: $relation})
WHERE {{ is_chosen_model("run.model") }}
CALL (run) {
  MATCH (j:Judgement {run: run.id})
  WHERE NOT {{ is_replaced("j") }}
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
{%- for relation in LINK_PREDICTION_RELATIONS %}
      WHEN '{{ relation }}' THEN [(a){{ arrow(relation.forward, "") }}(b) | b]
{%- endfor %}
      ELSE [(a)-[:ANNOTATED]-(b) | b]
    END AS with_gold
    WHERE with_gold <> []
    MATCH (a)-[p:PREDICTED]->(b) WHERE b IN with_gold
    // SKIP 0 keeps the planner from reading every edge's properties first.
    WITH a, b, p SKIP 0
    WITH a, b, p WHERE p.run = run.id AND b:Firm AND {{ is_unjudged | indent(6) }}
    RETURN a, b, p
    UNION
    MATCH ()-[p:PREDICTED {run: run.id}]->() USING INDEX p:PREDICTED(run)
    WITH p, p.probability AS probability ORDER BY probability DESC SKIP 0
    WITH startNode(p) AS a, endNode(p) AS b, p, probability
    WHERE a:Firm AND b:Firm AND {{ is_unjudged | indent(6) }}
    WITH a, b, p, probability ORDER BY probability DESC, a.id, b.id LIMIT $limit
    RETURN a, b, p
  }
  RETURN a, b, p AS said, {{ cypher_map(PAIR_DIRECTIONS) }}[p.direction] AS direction,
    false AS trained_on
}
WITH *, head([(a)-[label:ANNOTATED]-(b) WHERE $relation = 'collaboration' | label]) AS label
WITH *,
  CASE $relation
{%- for relation in LINK_PREDICTION_RELATIONS %}
    WHEN '{{ relation }}' THEN head([(a){{ arrow(relation.forward, "known") }}(b) |
      {{ holds_on("known") | indent(6) }}])
{%- endfor %}
    ELSE label.opportunity
  END AS truth,
  CASE $relation
{%- for relation in LINK_PREDICTION_RELATIONS %}
    WHEN '{{ relation }}' THEN head([(a){{ arrow(relation.forward, "known") }}(b) | known.read_from])
{%- endfor %}
  END AS read_from,
  CASE startNode(label)
    WHEN a THEN label.direction
    ELSE {{ cypher_map(FLIPPED) }}[label.direction]
  END AS gold_direction
WITH *, CASE truth WHEN true THEN 'yes' WHEN false THEN 'no' END AS gold
RETURN a.id AS firm_a, b.id AS firm_b, a.name AS name_a, b.name AS name_b,
  said.probability AS probability, said.answer AS answer, gold, said.answer = gold AS agrees,
  said.strength AS strength, label.strength AS gold_strength, said.type AS type,
  label.type AS gold_type, direction, gold_direction, trained_on, label.stratum AS stratum,
  said.language AS language, said.reason AS reason, read_from
ORDER BY agrees, probability DESC, firm_a, firm_b
LIMIT $limit
