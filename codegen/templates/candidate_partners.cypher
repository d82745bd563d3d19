// A firm's most probable new suppliers, customers, competitors and partners, from published predictions that no one has rejected.
// `stale` marks a prediction from before the latest import, correction or undo.
// :param firm <firm>
// :param role = "all" <all|{{ PREDICTED_ROLES | join("|") }}>
// :param k = 10             rows for each role
// :param model = "default"     ranker for supply and competitors, and typed for partners
WITH {{ LAST_CHANGE }} AS last_change
MATCH (f:Firm {id: $firm})-[p:PREDICTED]-(other:Firm)
WITH *, {{ own_rank("p", "f") }} AS own_rank
// A rank of 0 marks a pair that only the other firm's list has.
WHERE coalesce(own_rank > 0, true)
  AND {{ is_chosen_model("p.model") }}
  AND {{ is_published("p") | indent(2) }}
  AND NOT {{ is_rejected("p", "f", "other") | indent(2) }}
WITH *, startNode(p) AS a, endNode(p) AS b
// A prediction that has since become a known link is no longer a candidate.
WHERE NOT {{ is_known_today("p.relation", "a", "b", PREDICTED_RELATIONS) }}
WITH *,
  {{ predicted_role("p", "f") | indent(2) }} AS role
WHERE $role IN ['all', role]
WITH * ORDER BY own_rank, p.probability DESC, other.id
WITH last_change, f, role, collect({other: other, p: p})[..$k] AS best
UNWIND range(1, size(best)) AS rank
WITH *, best[rank - 1] AS row
RETURN f.id AS firm, row.other.id AS candidate, rank, row.p.probability AS probability,
  row.p.lift AS lift, role, row.other.name AS name, row.other.industry AS industry,
  CASE role WHEN 'partner' THEN row.p.type END AS type, row.p.strength AS strength,
  {{ provider("row.p", "f") | indent(2) }} AS provider,
  {{ is_weak("row.p") }} AS weak,
  {{ is_stale("row.p.run", "last_change") | indent(2) }} AS stale,
  row.p.basis AS basis, row.p.reason AS reason
ORDER BY role, rank
