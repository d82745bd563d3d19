// A shortest chain of known links between two firms, one row a step. No rows if none is within 10 steps.
// :param firm_a <firm>
// :param firm_b <firm>
// :param as_of = "today" <date>
MATCH (a:Firm {id: $firm_a}), (b:Firm {id: $firm_b})
WHERE a <> b
MATCH chain = shortestPath((a)-[links:{{ KNOWN_TYPES }}*..10]-(b))
WHERE all(link IN links WHERE {{ holds_on("link", "$as_of") }})
UNWIND range(1, length(chain)) AS step
WITH step, nodes(chain)[step - 1] AS here, links[step - 1] AS link, nodes(chain)[step] AS there
RETURN step, here.id AS firm, here.name AS name,
  {{ known_verb("link", "here") | indent(2) }} AS link,
  there.id AS next_firm, there.name AS next_name,
  {{ read_from("link", "$as_of") | indent(2) }} AS read_from,
  {{ texts_on("link", "products", "$as_of") | indent(2) }} AS products,
  {{ texts_on("link", "details", "$as_of") | indent(2) }} AS details
ORDER BY step
