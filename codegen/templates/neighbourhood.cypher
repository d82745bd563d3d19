// A firm's known links, and its published predictions that no one has rejected.
// `role` is what the neighbour is to the firm. Known links come first, best-connected neighbours first.
// `stale` marks a prediction from before the latest import, correction or undo.
// `read_from` names the source of a known link that none of the user's own files states.
// `decision` marks an accepted lead. It comes first, and has no probability if none is stored. A past date has no leads.
// `matches` is false for a neighbour that fails the filters, and is kept because it leads to a firm that passes them.
// `products` and `details` are what the link's rows say is traded, and their other columns.
// :param firm <firm>
// :param limit = 25             rows for each role, known and predicted apart
// :param model = "default"     ranker for supply and competitors, and typed for partners
// :param min_probability = 0.0
// :param industry = ""         only neighbours of this industry
// :param country = ""
// :param as_of = "today" <date>
// :param role = "all" <all|{{ ROLES | join("|") }}>
// :param tiers = 1             2 or 3 to keep neighbours through which a firm of that industry and country is reached
{%- macro passes(firm) -%}
(($industry = '' OR {{ firm }}.industry = $industry) AND ($country = '' OR {{ firm }}.country = $country))
{%- endmacro %}
{%- macro leads_on(link, firm) -%}
type({{ link }}) = type(link) AND (startNode({{ link }}) = {{ firm }}) = (startNode(link) = f)
  AND {{ holds_on(link, "$as_of") | indent(2) }}
{%- endmacro %}
WITH {{ LAST_CHANGE }} AS last_change
MATCH (f:Firm {id: $firm})
CALL (f) {
  MATCH (f)-[link:{{ KNOWN_TYPES }}]-(other:Firm)
  WHERE {{ holds_on("link", "$as_of") | indent(2) }}
  RETURN other, 'known' AS status, link,
    {{ known_role("link", "f") | indent(4) }} AS role,
    COUNT { (other)-[:SUPPLIES]-() } AS weight, null AS own_rank, null AS decision
  UNION
  CALL (f) {
    MATCH (f)-[p:PREDICTED]-(other:Firm)
    WHERE {{ is_chosen_model("p.model") }}
      AND {{ is_published("p") | indent(6) }}
      AND NOT {{ is_rejected("p", "f", "other") | indent(6) }}
    RETURN other, startNode(p) AS first, p.relation AS relation, p, null AS d
    UNION ALL
    // An accepted lead outlives its prediction. An accepted review made an import, and is no lead.
    MATCH (d:Decision {accepted: true})
    WHERE $model <> 'none' AND f.id IN [d.firm_a, d.firm_b] AND d.import IS NULL
      AND d.kind IN {{ cypher_list(PREDICTED_RELATIONS) }}
    MATCH (other:Firm {id: CASE d.firm_a WHEN f.id THEN d.firm_b ELSE d.firm_a END})
    RETURN other, CASE d.firm_a WHEN f.id THEN f ELSE other END AS first, d.kind AS relation,
      null AS p, d
  }
  WITH other, relation, collect(p) AS predictions, head(collect(d)) AS decision, head(collect(first)) AS a,
    {{ lead_role("relation", "first", "f") | indent(4) }} AS role
  UNWIND CASE predictions WHEN [] THEN [null] ELSE predictions END AS p
  WITH *, CASE a WHEN f THEN other ELSE f END AS b,
    CASE WHEN decision IS NULL THEN {{ own_rank("p", "f") }} ELSE -1 END AS own_rank
  // A rank of 0 marks a pair that only the other firm's list has.
  WHERE coalesce(own_rank <> 0, true) AND coalesce(p.probability, 0) >= $min_probability
    // A prediction that has since become a known link is shown as known.
    AND NOT {{ is_known_today("relation", "a", "b", PREDICTED_RELATIONS) | indent(4) }}
  RETURN other, 'predicted' AS status, p AS link, role, coalesce(p.probability, 0) AS weight,
    own_rank, decision
}
WITH *, coalesce({{ passes("other") }}, false) AS matches
WHERE $role IN ['all', role] AND (status = 'known' OR date($as_of) >= date())
  AND CASE WHEN matches THEN true WHEN status <> 'known' OR $tiers < 2 THEN false ELSE EXISTS {
    MATCH (other)-[to_second:{{ DIRECTED_TYPES }}]-(second:Firm)
    WHERE second <> f AND {{ leads_on("to_second", "other") | indent(4) }}
      AND CASE WHEN {{ passes("second") }} THEN true
      WHEN $tiers < 3 THEN false ELSE EXISTS {
        MATCH (second)-[to_third:{{ DIRECTED_TYPES }}]-(third:Firm)
        WHERE third <> f AND {{ passes("third") }}
          AND {{ leads_on("to_third", "second") | indent(8) }}
      } END
  } END
WITH * ORDER BY own_rank, weight DESC, other.id, link.type
WITH last_change, f, status, role, matches, collect({other: other, link: link, decision: decision}) AS found
ORDER BY status, role, matches DESC
UNWIND found[..$limit] AS row
RETURN f.id AS firm, row.other.id AS neighbour, row.other.name AS name, row.other.industry AS industry,
  role, status, row.link.probability AS probability, row.link.lift AS lift,
  CASE role WHEN 'partner' THEN row.link.type END AS type,
  {{ provider("row.link", "f") | indent(2) }} AS provider,
  size(found) AS total, row.link.reason AS reason, row.other.country AS country,
  matches, CASE WHEN row.decision.accepted THEN 'accepted' END AS decision,
  row.decision.note AS decision_note, row.decision.author AS decided_by,
  row.link.model AS model, toString(row.link.start) AS start, toString(row.link.end) AS end,
  toString(row.link.last_seen) AS last_seen,
{%- for share in SHARES %}
  {{ quantity_on("row.link", share, "$as_of") | indent(2) }} AS {{ share }},
{%- endfor %}
  {{ quantity_on("row.link", "amount", "$as_of") | indent(2) }} AS amount,
  {{ quantity_on("row.link", "currency", "$as_of", "toString") | indent(2) }} AS currency,
  COLLECT { UNWIND row.link.imports AS id MATCH (i:Import {id: id}) RETURN DISTINCT i.file } AS files,
  {{ is_weak("row.link") }} AS weak,
  {{ is_stale("row.link.run", "last_change") | indent(2) }} AS stale,
  {{ read_from("row.link", "$as_of") | indent(2) }} AS read_from,
  row.link.filing AS filing, row.link.filed AS filed,
  CASE status WHEN 'known' THEN row.link.confidence END AS confidence, row.link.quote AS quote,
  row.link.products AS products, row.link.details AS details
