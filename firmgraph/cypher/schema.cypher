// Schema version 3. Every statement names one of firmgraph's own labels or relationship types.
CREATE CONSTRAINT firmgraph_schema IF NOT EXISTS FOR (s:FirmgraphSchema) REQUIRE s.id IS UNIQUE;
CREATE CONSTRAINT firmgraph_lock IF NOT EXISTS FOR (l:FirmgraphLock) REQUIRE l.name IS UNIQUE;
CREATE CONSTRAINT firmgraph_firm IF NOT EXISTS FOR (f:Firm) REQUIRE f.id IS UNIQUE;
CREATE CONSTRAINT firmgraph_import IF NOT EXISTS FOR (i:Import) REQUIRE i.id IS UNIQUE;
CREATE CONSTRAINT firmgraph_run IF NOT EXISTS FOR (r:Run) REQUIRE r.id IS UNIQUE;
CREATE CONSTRAINT firmgraph_mined_pair IF NOT EXISTS FOR (p:MinedPair) REQUIRE p.id IS UNIQUE;
CREATE CONSTRAINT firmgraph_review IF NOT EXISTS FOR (q:Review) REQUIRE q.id IS UNIQUE;
CREATE CONSTRAINT firmgraph_decision IF NOT EXISTS FOR (d:Decision) REQUIRE d.id IS UNIQUE;
CREATE INDEX firmgraph_judged_pair IF NOT EXISTS FOR (j:Judgement) ON (j.firm_a, j.firm_b);
CREATE INDEX firmgraph_judged_run IF NOT EXISTS FOR (j:Judgement) ON (j.run);
CREATE INDEX firmgraph_predicted_run IF NOT EXISTS FOR ()-[p:PREDICTED]-() ON (p.run);
CREATE INDEX firmgraph_judged_replaced IF NOT EXISTS FOR (j:Judgement) ON (j.replaced_by);
CREATE INDEX firmgraph_predicted_replaced IF NOT EXISTS FOR ()-[p:PREDICTED]-() ON (p.replaced_by);
CREATE INDEX firmgraph_decided_pair IF NOT EXISTS FOR (d:Decision) ON (d.firm_a, d.firm_b);
CREATE INDEX firmgraph_mention_batch IF NOT EXISTS FOR (b:MentionBatch) ON (b.import, b.number);
// Version 1 had this in place of the index that the first search makes.
DROP INDEX firmgraph_firm_names IF EXISTS;
