// A firm's most probable new suppliers, customers, competitors and partners, from published predictions that no one has rejected.
// :param firm <firm>
// :param role = "all" <all|{{ PREDICTED_ROLES | join("|") }}>
// :param k = 10             rows for each role
// :param model = "default"     ranker for supply and competitors, and typed for partners
MATCH (f:Firm {id: $firm})-[p:PREDICTED]-(other:Firm)
WHERE {{ is_chosen_model("p.model") }}
  AND {{ is_published("p") }}
  AND NOT {{ is_rejected("p", "f", "other") | indent(2) }}
WITH f, other, p, startNode(p) AS a, endNode(p) AS b
// A prediction that has since become a known link is no longer a candidate.
WHERE NOT {{ is_known_today("p.relation", "a", "b", PREDICTED_RELATIONS) }}
WITH f, other, p,
  {{ predicted_role("p", "f") | indent(2) }} AS role
WHERE $role IN ['all', role]
WITH * ORDER BY p.probability DESC, other.id
WITH f, role, collect({other: other, p: p})[..$k] AS best
UNWIND range(1, size(best)) AS rank
WITH f, role, rank, best[rank - 1] AS row
RETURN f.id AS firm, row.other.id AS candidate, rank, row.p.probability AS probability, role,
  row.other.name AS name, row.other.industry AS industry,
  CASE role WHEN 'partner' THEN row.p.type END AS type, row.p.strength AS strength,
  {{ provider("row.p", "f") | indent(2) }} AS provider,
  row.p.basis AS basis, row.p.reason AS reason
ORDER BY role, rank
