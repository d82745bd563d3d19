// A firm's known links, and its published predictions that no one has rejected.
// `role` is what the neighbour is to the firm. Known links come first, best-connected neighbours first.
// `stale` marks a prediction from before the latest import, correction or undo.
// `read_from` names the source of a known link that none of the user's own files states.
// `products` and `details` are what the link's rows say is traded, and their other columns.
// :param firm <firm>
// :param limit = 25             rows for each role, known and predicted apart
// :param model = "default"     ranker for supply and competitors, and typed for partners
// :param min_probability = 0.0
// :param industry = ""         only neighbours of this industry
// :param country = ""
// :param as_of = "today" <date>
WITH {{ LAST_CHANGE }} AS last_change
MATCH (f:Firm {id: $firm})
CALL (f) {
  MATCH (f)-[link:{{ KNOWN_TYPES }}]-(other:Firm)
  WHERE {{ holds_on("link", "$as_of") | indent(2) }}
  RETURN other, 'known' AS status, link,
    {{ known_role("link", "f") | indent(4) }} AS role,
    COUNT { (other)-[:SUPPLIES]-() } AS weight, null AS own_rank
  UNION
  MATCH (f)-[p:PREDICTED]-(other:Firm)
  WITH *, {{ own_rank("p", "f") }} AS own_rank
  // A rank of 0 marks a pair that only the other firm's list has.
  WHERE coalesce(own_rank > 0, true) AND p.probability >= $min_probability
    AND {{ is_chosen_model("p.model") }}
    AND {{ is_published("p") }}
    AND NOT {{ is_rejected("p", "f", "other") | indent(4) }}
  WITH *, startNode(p) AS a, endNode(p) AS b
  // A prediction that has since become a known link is shown as known.
  WHERE NOT {{ is_known_today("p.relation", "a", "b", PREDICTED_RELATIONS) | indent(2) }}
  RETURN other, 'predicted' AS status, p AS link,
    {{ predicted_role("p", "f") | indent(4) }} AS role,
    p.probability AS weight, own_rank
}
WITH * WHERE ($industry = '' OR other.industry = $industry) AND ($country = '' OR other.country = $country)
WITH * ORDER BY own_rank, weight DESC, other.id
WITH last_change, f, status, role, collect({other: other, link: link}) AS found
ORDER BY status, role
UNWIND found[..$limit] AS row
RETURN f.id AS firm, row.other.id AS neighbour, row.other.name AS name, row.other.industry AS industry,
  role, status, row.link.probability AS probability, row.link.lift AS lift,
  CASE role WHEN 'partner' THEN row.link.type END AS type,
  {{ provider("row.link", "f") | indent(2) }} AS provider,
  size(found) AS total, row.link.reason AS reason, row.other.country AS country,
  row.link.model AS model, toString(row.link.start) AS start, toString(row.link.end) AS end,
  toString(row.link.last_seen) AS last_seen,
{%- for share in SHARES %}
  {{ quantity_on("row.link", share, "$as_of") | indent(2) }} AS {{ share }},
{%- endfor %}
  COLLECT { UNWIND row.link.imports AS id MATCH (i:Import {id: id}) RETURN i.file } AS files,
  {{ is_weak("row.link") }} AS weak,
  {{ is_stale("row.link.run", "last_change") | indent(2) }} AS stale,
  {{ read_from("row.link", "$as_of") | indent(2) }} AS read_from,
  row.link.filing AS filing, row.link.filed AS filed,
  CASE status WHEN 'known' THEN row.link.confidence END AS confidence, row.link.quote AS quote,
  row.link.products AS products, row.link.details AS details
