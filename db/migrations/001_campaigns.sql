-- Times are seconds since 1970 in the tables, and ISO 8601 in the views.
-- Rows start in the state that is true if the campaign is killed at that moment.

CREATE TABLE campaigns (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    parent INTEGER REFERENCES campaigns ON DELETE SET NULL,
    label TEXT,
    status TEXT NOT NULL DEFAULT 'incomplete',
    rounds INTEGER NOT NULL DEFAULT 0,
    started INTEGER NOT NULL DEFAULT (strftime('%s', 'now')),
    finished INTEGER,
    next_survey INTEGER, -- the first that was not planned; NULL when all were
    version TEXT NOT NULL
);

-- The options that were given, for `rerun`.
CREATE TABLE options (
    campaign INTEGER NOT NULL REFERENCES campaigns ON DELETE CASCADE,
    name TEXT NOT NULL,
    value TEXT NOT NULL
);
CREATE INDEX options_by_campaign ON options (campaign);

-- The fleet's medians, for a rerun to be held against.
CREATE TABLE medians (
    campaign INTEGER NOT NULL REFERENCES campaigns ON DELETE CASCADE,
    product TEXT NOT NULL, -- empty where the nodes do not say
    link_gbps REAL NOT NULL,
    read_gbps REAL,
    write_gbps REAL,
    PRIMARY KEY (campaign, product, link_gbps)
);

CREATE TABLE notes (
    campaign INTEGER NOT NULL REFERENCES campaigns ON DELETE CASCADE,
    text TEXT NOT NULL
);
CREATE INDEX notes_by_campaign ON notes (campaign);

CREATE TABLE nodes (
    id INTEGER PRIMARY KEY,
    campaign INTEGER NOT NULL REFERENCES campaigns ON DELETE CASCADE,
    name TEXT NOT NULL,
    host TEXT NOT NULL,
    user TEXT,
    port INTEGER,
    switch_group TEXT,
    spare INTEGER NOT NULL, -- of a rerun, and in no pair so far
    address TEXT,
    status TEXT NOT NULL DEFAULT 'untested',
    reason TEXT,
    kernel TEXT,
    ofed TEXT,
    facts TEXT -- the JSON of `railcheck-agent discover`
);
CREATE INDEX nodes_by_campaign ON nodes (campaign);
CREATE INDEX nodes_by_name ON nodes (name, campaign);

CREATE TABLE hcas (
    id INTEGER PRIMARY KEY,
    node INTEGER NOT NULL REFERENCES nodes ON DELETE CASCADE,
    name TEXT NOT NULL,
    port INTEGER,
    label TEXT NOT NULL,
    guid TEXT,
    pci TEXT,
    firmware TEXT,
    state TEXT,
    link_layer TEXT,
    gbps REAL,
    rail TEXT,
    status TEXT NOT NULL DEFAULT 'untested',
    reason TEXT
);
CREATE INDEX hcas_by_node ON hcas (node);
CREATE INDEX hcas_by_guid ON hcas (guid);

CREATE TABLE tools (
    id INTEGER PRIMARY KEY,
    node INTEGER NOT NULL REFERENCES nodes ON DELETE CASCADE,
    name TEXT NOT NULL,
    device TEXT,
    hca TEXT,
    status TEXT NOT NULL,
    reason TEXT,
    detail TEXT,
    said TEXT NOT NULL -- a JSON object: part number, PSID, versions
);
CREATE INDEX tools_by_node ON tools (node);

CREATE TABLE pairs (
    id INTEGER PRIMARY KEY,
    campaign INTEGER NOT NULL REFERENCES campaigns ON DELETE CASCADE,
    round INTEGER NOT NULL,
    a INTEGER NOT NULL REFERENCES nodes,
    b INTEGER NOT NULL REFERENCES nodes,
    retest INTEGER NOT NULL,
    status TEXT NOT NULL DEFAULT 'unfinished',
    reason TEXT
);
CREATE INDEX pairs_by_campaign ON pairs (campaign);
CREATE INDEX pairs_by_a ON pairs (a);
CREATE INDEX pairs_by_b ON pairs (b);

-- The pairs that a rerun set out to run. Those that it never got to fall to its own rerun.
CREATE TABLE owed_pairs (
    campaign INTEGER NOT NULL REFERENCES campaigns ON DELETE CASCADE,
    a INTEGER NOT NULL,
    b INTEGER NOT NULL
);
CREATE INDEX owed_pairs_by_campaign ON owed_pairs (campaign);

CREATE TABLE attempts (
    id INTEGER PRIMARY KEY,
    pair INTEGER NOT NULL REFERENCES pairs ON DELETE CASCADE,
    number INTEGER NOT NULL,
    rails TEXT NOT NULL, -- JSON lists of node a's HCAs
    excluded TEXT NOT NULL
);
CREATE INDEX attempts_by_pair ON attempts (pair);

-- By far the largest table, so it has one index, and a card's history is found through its pairs.
CREATE TABLE measurements (
    id INTEGER PRIMARY KEY,
    attempt INTEGER NOT NULL REFERENCES attempts ON DELETE CASCADE,
    time INTEGER NOT NULL DEFAULT (strftime('%s', 'now')),
    "check" TEXT NOT NULL,
    test TEXT NOT NULL,
    status TEXT NOT NULL,
    from_node INTEGER NOT NULL,
    from_hca INTEGER,
    from_address TEXT,
    to_node INTEGER NOT NULL,
    to_hca INTEGER,
    to_address TEXT,
    gbps REAL,
    latency_us REAL,
    figures TEXT, -- a JSON object
    error TEXT
);
CREATE INDEX measurements_by_attempt ON measurements (attempt);

CREATE TABLE exclusions (
    id INTEGER PRIMARY KEY,
    attempt INTEGER NOT NULL REFERENCES attempts ON DELETE CASCADE, -- the one that failed
    hca INTEGER NOT NULL,
    reason TEXT NOT NULL,
    time INTEGER NOT NULL DEFAULT (strftime('%s', 'now'))
);
CREATE INDEX exclusions_by_attempt ON exclusions (attempt);

CREATE TABLE findings (
    id INTEGER PRIMARY KEY,
    campaign INTEGER NOT NULL REFERENCES campaigns ON DELETE CASCADE,
    verdict INTEGER NOT NULL, -- drawn from measurements, and drawn again after each round
    severity TEXT NOT NULL,
    kind TEXT NOT NULL,
    node INTEGER,
    hca TEXT,
    peer INTEGER,
    message TEXT NOT NULL,
    evidence TEXT NOT NULL, -- a JSON list
    advice TEXT NOT NULL
);
CREATE INDEX findings_by_campaign ON findings (campaign);

CREATE VIEW v_campaigns AS
SELECT c.id, c.parent, c.label, c.status, c.rounds,
       strftime('%Y-%m-%dT%H:%M:%SZ', c.started, 'unixepoch') AS started,
       strftime('%Y-%m-%dT%H:%M:%SZ', c.finished, 'unixepoch') AS finished,
       c.finished - c.started AS seconds,
       (SELECT count(*) FROM nodes WHERE campaign = c.id AND NOT spare) AS node_count,
       (SELECT count(*) FROM findings WHERE campaign = c.id AND severity = 'fault') AS faults,
       (SELECT count(*) FROM findings WHERE campaign = c.id AND severity = 'warning') AS warnings
FROM campaigns c;

CREATE VIEW v_nodes AS
SELECT campaign, name AS id, coalesce(address, host) AS address, switch_group AS "group", status,
       reason, kernel, ofed, facts, id AS serial
FROM nodes
WHERE NOT spare;

CREATE VIEW v_hcas AS
SELECT n.campaign, n.name AS node, h.name, h.port, h.label, h.guid, h.status, h.reason, h.rail,
       h.pci, h.firmware, h.state, h.link_layer, h.gbps
FROM hcas h JOIN nodes n ON n.id = h.node
WHERE NOT n.spare;

CREATE VIEW v_tools AS
SELECT n.campaign, n.name AS node, t.name, t.device, t.hca, t.status, t.reason, t.detail, t.said,
       t.id AS serial
FROM tools t JOIN nodes n ON n.id = t.node;

CREATE VIEW v_pairs AS
SELECT p.campaign, p.id AS pair, p.round, a.name AS a, b.name AS b, p.retest, p.status, p.reason
FROM pairs p JOIN nodes a ON a.id = p.a JOIN nodes b ON b.id = p.b;

CREATE VIEW v_measurements AS
SELECT p.campaign, strftime('%Y-%m-%dT%H:%M:%SZ', m.time, 'unixepoch') AS time, p.round,
       p.id AS pair, t.number AS attempt, m."check", m.test, m.status, m.gbps, m.latency_us, m.error,
       fn.name AS from_node, fh.label AS from_hca, m.from_address,
       tn.name AS to_node, th.label AS to_hca, m.to_address, fh.rail, m.figures, m.id AS serial
FROM pairs p
JOIN attempts t ON t.pair = p.id
JOIN measurements m ON m.attempt = t.id
JOIN nodes fn ON fn.id = m.from_node
JOIN nodes tn ON tn.id = m.to_node
LEFT JOIN hcas fh ON fh.id = m.from_hca
LEFT JOIN hcas th ON th.id = m.to_hca;

CREATE VIEW v_findings AS
SELECT f.campaign, f.severity, f.kind, n.name AS node, f.hca, p.name AS peer, f.message, f.evidence,
       f.advice, f.id AS serial
FROM findings f LEFT JOIN nodes n ON n.id = f.node LEFT JOIN nodes p ON p.id = f.peer;

CREATE VIEW v_exclusions AS
SELECT p.campaign, n.name AS node, h.label AS hca, h.guid, peer.name AS peer, p.round, p.id AS pair,
       t.number AS attempt, x.reason, strftime('%Y-%m-%dT%H:%M:%SZ', x.time, 'unixepoch') AS time,
       x.id AS serial
FROM exclusions x
JOIN attempts t ON t.id = x.attempt
JOIN pairs p ON p.id = t.pair
JOIN hcas h ON h.id = x.hca
JOIN nodes n ON n.id = h.node
JOIN nodes peer ON peer.id = CASE n.id WHEN p.a THEN p.b ELSE p.a END;
