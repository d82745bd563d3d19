// Firms that supply a firm's known competitors but not the firm, the most widely used first.
// :param firm <firm>
// :param as_of = "today" <date>
MATCH (f:Firm {id: $firm})-[competes:COMPETES_WITH]-(rival:Firm)<-[supplies:SUPPLIES]-(s:Firm)
WHERE s <> f
  AND all(link IN [competes, supplies] WHERE {{ holds_on("link", "$as_of") | indent(2) }})
  AND NOT EXISTS { (s)-[ours:SUPPLIES]->(f) WHERE {{ holds_on("ours", "$as_of") | indent(2) }} }
WITH s, rival ORDER BY rival.name
RETURN s.id AS supplier, s.name AS name, count(rival) AS competitors_supplied,
  collect(rival.name) AS competitors, s.industry AS industry, s.country AS country
ORDER BY competitors_supplied DESC, supplier
