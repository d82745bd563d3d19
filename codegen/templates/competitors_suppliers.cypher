// Firms that supply a firm's known competitors but not the firm, the most widely used first.
// `read_from` marks one that only links from a filing or another source lead to.
// :param firm <firm>
// :param as_of = "today" <date>
MATCH (f:Firm {id: $firm})-[competes:COMPETES_WITH]-(rival:Firm)<-[supplies:SUPPLIES]-(s:Firm)
WHERE s <> f
  AND all(link IN [competes, supplies] WHERE {{ holds_on("link", "$as_of") | indent(2) }})
  AND NOT EXISTS { (s)-[ours:SUPPLIES]->(f) WHERE {{ holds_on("ours", "$as_of") | indent(2) }} }
WITH s, rival, head([source IN [link IN [supplies, competes] |
    {{ read_from("link", "$as_of") | indent(4) }}
  ] WHERE source IS NOT NULL]) AS source,
  {{ texts_on("supplies", "products", "$as_of") | indent(2) }} AS sold
ORDER BY rival.name
RETURN s.id AS supplier, s.name AS name, count(rival) AS competitors_supplied,
  collect(rival.name) AS competitors, s.industry AS industry, s.country AS country,
  CASE count(source) WHEN count(*) THEN min(source) END AS read_from,
  reduce(found = [], named IN collect({{ text_list("sold") }}) |
    found + [product IN named WHERE NOT product IN found]) AS products
ORDER BY competitors_supplied DESC, supplier
