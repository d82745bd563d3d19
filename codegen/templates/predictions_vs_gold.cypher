// A model's published answers beside the gold of their own relation, disagreements first.
// Gold is a known link for supply and competitor, and an annotated pair for collaboration.
// A missing link is no proof of "no", so there `gold` and `agrees` are null.
// `trained_on` marks pairs whose link or label was in the graph that the model was trained on.
// :param relation = "supply" <{{ PREDICTED_RELATIONS | join("|") }}>
// :param model = "default"     ranker, or typed for collaboration
// :param limit = 1000
MATCH (run:Run {state: 'published', relation: $relation})
WHERE {{ is_chosen_model("run.model") }}
CALL (run) {
  MATCH (j:Judgement {run: run.id})
  WHERE NOT {{ is_replaced("j") }}
  MATCH (a:Firm {id: j.firm_a}), (b:Firm {id: j.firm_b})
  RETURN a, b, j AS said, j.direction AS direction,
    coalesce(j.trained_on, j.known AND j.llm IS NULL) AS trained_on
  UNION
  // Candidates from `predict`, which have no judgement of their own.
  MATCH (a:Firm)-[p:PREDICTED {run: run.id}]->(b:Firm)
  WHERE run.kind = 'predict'
    AND NOT {{ is_replaced("p") }}
    AND NOT EXISTS {
      (j:Judgement {firm_a: a.id, firm_b: b.id, model: run.model, relation: $relation})
      WHERE {{ is_published("j") | indent(6) }}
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
