// The known suppliers that two firms have in common.
// :param firm_a <firm>
// :param firm_b <firm>
// :param as_of = "today" <date>
MATCH (:Firm {id: $firm_a})<-[to_a:SUPPLIES]-(s:Firm)-[to_b:SUPPLIES]->(:Firm {id: $firm_b})
WHERE all(link IN [to_a, to_b] WHERE {{ holds_on("link", "$as_of") }})
RETURN s.id AS supplier, s.name AS name, s.industry AS industry, s.country AS country,
  head([source IN [link IN [to_a, to_b] |
    {{ read_from("link", "$as_of") | indent(4) }}
  ] WHERE source IS NOT NULL]) AS read_from,
  {{ texts_on("to_a", "products", "$as_of") | indent(2) }} AS products_a,
  {{ texts_on("to_b", "products", "$as_of") | indent(2) }} AS products_b
ORDER BY supplier
