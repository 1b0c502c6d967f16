-- Format 3, as it was released.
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
    version TEXT NOT NULL,
    place TEXT, -- these two are its process, to tell one that is running from one that was killed
    pid INTEGER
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
    facts TEXT, -- the JSON of `railcheck-agent discover`, less what is in `hardware`
    display_name TEXT, -- what its provider or scheduler calls it
    shape TEXT,
    partner INTEGER NOT NULL DEFAULT 0,  -- it is not judged
    provided INTEGER NOT NULL DEFAULT 0, -- a provider resolved its ID
    machine INTEGER, -- the rows of one machine share a number, whatever it was called
    hardware INTEGER
);
CREATE INDEX nodes_by_campaign ON nodes (campaign);
CREATE INDEX nodes_by_name ON nodes (name, campaign);
CREATE INDEX nodes_by_machine ON nodes (machine, campaign);
CREATE TRIGGER number_machine AFTER INSERT ON nodes
BEGIN
    UPDATE nodes
    SET machine = coalesce((SELECT n.machine FROM nodes n WHERE n.name = new.name AND n.id != new.id
                            ORDER BY n.campaign DESC LIMIT 1), (new.campaign << 32) + new.id)
    WHERE id = new.id;
END;

-- The lists in a node's facts: its cards, interfaces and GPUs.
CREATE TABLE hardware (id INTEGER PRIMARY KEY, lists TEXT NOT NULL);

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

CREATE TABLE tool_results (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    device TEXT,
    hca TEXT,
    status TEXT NOT NULL,
    reason TEXT,
    detail TEXT,
    said TEXT NOT NULL -- a JSON object: part number, PSID, versions
);
CREATE INDEX tool_results_by_words ON tool_results (name, device, detail, said);

CREATE TABLE node_tools (
    node INTEGER NOT NULL REFERENCES nodes ON DELETE CASCADE,
    place INTEGER NOT NULL,
    result INTEGER NOT NULL,
    PRIMARY KEY (node, place)
) WITHOUT ROWID;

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
    figures TEXT,
    error TEXT,
    template INTEGER,
    from_end INTEGER,
    to_end INTEGER,
    n1, n2, n3, n4, n5, n6
);
CREATE INDEX measurements_by_attempt ON measurements (attempt);

-- A measurement's figures are a template for printf(), filled with six numbers, the figures of
-- its two ends, and what is left in its own `figures`.
CREATE TABLE templates (id INTEGER PRIMARY KEY, text TEXT NOT NULL UNIQUE);
CREATE TABLE ends (id INTEGER PRIMARY KEY, address TEXT, figures TEXT);
CREATE INDEX ends_by_words ON ends (address, figures);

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
CREATE INDEX findings_by_node ON findings (node);

-- One row for each campaign that has a provider or --keep.
CREATE TABLE provisions (
    campaign INTEGER PRIMARY KEY REFERENCES campaigns ON DELETE CASCADE,
    tag TEXT NOT NULL, -- which the provider puts on all that it makes
    provider TEXT,     -- a name or an absolute path
    kept INTEGER NOT NULL,
    settled INTEGER NOT NULL DEFAULT 0 -- nothing is left for `cleanup`
);

-- What such a campaign asked for. A row is written before the asking.
CREATE TABLE holdings (
    id INTEGER PRIMARY KEY,
    campaign INTEGER NOT NULL REFERENCES provisions ON DELETE CASCADE,
    kind TEXT NOT NULL, -- 'setup' (what an agent left on a node), 'vnic' or 'lease'
    node TEXT,          -- its ID; NULL for a lease
    name TEXT,          -- the provider's for the VNIC or lease, once it has answered
    state TEXT NOT NULL -- 'asked', 'held', 'found' (it was there, and is not ours) or 'gone'
);
CREATE INDEX holdings_by_campaign ON holdings (campaign);

-- Standing exclusions belong to no campaign, so pruning leaves them.
CREATE TABLE standing_exclusions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    node TEXT NOT NULL,
    machine INTEGER, -- NULL until a campaign has had the node
    hca TEXT,        -- NULL for the whole node
    guid TEXT,       -- these three are NULL until a campaign has seen the card
    pci TEXT,
    port INTEGER,    -- NULL for every port
    reason TEXT,
    time INTEGER NOT NULL DEFAULT (strftime('%s', 'now'))
);

-- Copies, since a report must still show an exclusion that has been cleared since.
CREATE TABLE obeyed_exclusions (
    id INTEGER PRIMARY KEY,
    campaign INTEGER NOT NULL REFERENCES campaigns ON DELETE CASCADE,
    node TEXT NOT NULL,
    hca TEXT,
    reason TEXT,
    time INTEGER NOT NULL
);
CREATE INDEX obeyed_exclusions_by_campaign ON obeyed_exclusions (campaign);

-- What a rerun made of each earlier finding, and what it found besides.
CREATE TABLE followups (
    id INTEGER PRIMARY KEY,
    campaign INTEGER NOT NULL REFERENCES campaigns ON DELETE CASCADE,
    origin INTEGER NOT NULL, -- the campaign that made the finding, which may have been pruned
    outcome TEXT NOT NULL DEFAULT 'not-retested',
    severity TEXT NOT NULL,
    kind TEXT NOT NULL,
    node TEXT,
    hca TEXT,
    peer TEXT,
    message TEXT NOT NULL
);
CREATE INDEX followups_by_campaign ON followups (campaign);

-- A rerun starts with every question open, also those that its parent left open.
CREATE TRIGGER open_followups AFTER INSERT ON campaigns WHEN new.parent IS NOT NULL
BEGIN
    INSERT INTO followups (campaign, origin, severity, kind, node, hca, peer, message)
    SELECT new.id, o.origin, o.severity, o.kind, o.node, o.hca, o.peer, o.message
    FROM followups o
    WHERE o.campaign = new.parent AND o.outcome = 'not-retested'
      AND NOT (o.kind = 'provision' AND o.node IS NULL) -- which no rerun can settle
      AND NOT EXISTS (
        SELECT 1 FROM v_findings f
        WHERE f.campaign = new.parent AND f.kind = o.kind AND f.node IS o.node AND f.hca IS o.hca)
    ORDER BY o.id;
    INSERT INTO followups (campaign, origin, severity, kind, node, hca, peer, message)
    SELECT new.id, campaign, severity, kind, node, hca, peer, message
    FROM v_findings WHERE campaign = new.parent ORDER BY serial;
END;

CREATE VIEW v_standing_exclusions AS
SELECT node, hca, guid, reason, strftime('%Y-%m-%dT%H:%M:%SZ', time, 'unixepoch') AS time,
       id AS serial
FROM standing_exclusions;

CREATE VIEW v_obeyed_exclusions AS
SELECT campaign, node, hca, reason, strftime('%Y-%m-%dT%H:%M:%SZ', time, 'unixepoch') AS time,
       id AS serial
FROM obeyed_exclusions;

CREATE VIEW v_followups AS
SELECT campaign, outcome, severity, kind, node, hca, message, peer, origin, id AS serial
FROM followups;

-- `identity` is the same for one port of one card in every campaign.
CREATE VIEW cards AS
SELECT h.*, n.campaign, n.machine, n.name AS node_name,
       CASE WHEN trim(h.guid, '0:') != '' THEN h.guid END AS known_guid,
       CASE WHEN trim(h.guid, '0:') != '' THEN h.guid
            ELSE n.machine || '@' || coalesce(h.pci, h.name) END
       || '/' || coalesce(h.port, '') AS identity
FROM hcas h JOIN nodes n ON n.id = h.node;

-- The options that bear on a figure. Campaigns with the same `options` can be compared.
CREATE VIEW loads AS
SELECT c.id AS campaign,
       (SELECT coalesce(group_concat(name || '=' || value, ' '), '')
        FROM (SELECT name, value FROM options
              WHERE campaign = c.id AND name IN ('size', 'duration', 'memory', 'qps', 'rails',
                  'select', 'hca', 'exclude-hca', 'gid-index', 'tos', 'sl', 'pkey', 'pairing',
                  'max-pairs', 'max-crossing', 'secondary-vnic', 'force')
              ORDER BY name, value)) AS options
FROM campaigns c;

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
       reason, kernel, ofed,
       coalesce(substr(facts, 1, length(facts) - 1) || ',' ||
                (SELECT substr(lists, 2) FROM hardware w WHERE w.id = hardware), facts) AS facts,
       id AS serial, display_name AS name, shape, partner
FROM nodes
WHERE NOT spare;

CREATE VIEW v_hcas AS
SELECT n.campaign, n.name AS node, h.name, h.port, h.label, h.guid, h.status, h.reason, h.rail,
       h.pci, h.firmware, h.state, h.link_layer, h.gbps
FROM hcas h JOIN nodes n ON n.id = h.node
WHERE NOT n.spare;

CREATE VIEW v_tools AS
SELECT n.campaign, n.name AS node, r.name, r.device, r.hca, r.status, r.reason, r.detail, r.said,
       (t.node << 32) + t.place AS serial
FROM nodes n JOIN node_tools t ON t.node = n.id JOIN tool_results r ON r.id = t.result;

CREATE VIEW v_pairs AS
SELECT p.campaign, p.id AS pair, p.round, a.name AS a, b.name AS b, p.retest, p.status, p.reason
FROM pairs p JOIN nodes a ON a.id = p.a JOIN nodes b ON b.id = p.b;

CREATE VIEW v_measurements AS
SELECT p.campaign, strftime('%Y-%m-%dT%H:%M:%SZ', m.time, 'unixepoch') AS time, p.round,
       p.id AS pair, t.number AS attempt, m."check", m.test, m.status, m.gbps, m.latency_us, m.error,
       fn.name AS from_node, fh.label AS from_hca,
       coalesce(m.from_address, fe.address) AS from_address,
       tn.name AS to_node, th.label AS to_hca,
       coalesce(m.to_address, te.address) AS to_address,
       fh.rail,
       CASE WHEN m.template IS NULL THEN m.figures
            ELSE printf(s.text, m.n1, m.n2, m.n3, m.n4, m.n5, m.n6,
                        fe.figures, te.figures, m.figures)
       END AS figures,
       m.id AS serial
FROM pairs p
JOIN attempts t ON t.pair = p.id
JOIN measurements m ON m.attempt = t.id
JOIN nodes fn ON fn.id = m.from_node
JOIN nodes tn ON tn.id = m.to_node
LEFT JOIN hcas fh ON fh.id = m.from_hca
LEFT JOIN hcas th ON th.id = m.to_hca
LEFT JOIN templates s ON s.id = m.template
LEFT JOIN ends fe ON fe.id = m.from_end
LEFT JOIN ends te ON te.id = m.to_end;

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
