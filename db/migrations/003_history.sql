-- What spans campaigns: standing exclusions, follow-ups, and which rows are one machine or card.

-- They belong to no campaign, so pruning leaves them.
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

-- The process that runs a campaign, to tell one that is running from one that was killed.
ALTER TABLE campaigns ADD COLUMN place TEXT;
ALTER TABLE campaigns ADD COLUMN pid INTEGER;

-- The rows of one machine share a number, whatever it was called. A node takes that of the last
-- node of its name, and the writer corrects this once it knows the cards. Campaigns are never
-- numbered twice, so neither are machines.
ALTER TABLE nodes ADD COLUMN machine INTEGER;
UPDATE nodes SET machine = (SELECT (n.campaign << 32) + n.id FROM nodes n
                            WHERE n.name = nodes.name ORDER BY n.campaign LIMIT 1);
CREATE INDEX nodes_by_machine ON nodes (machine, campaign);
CREATE TRIGGER number_machine AFTER INSERT ON nodes
BEGIN
    UPDATE nodes
    SET machine = coalesce((SELECT n.machine FROM nodes n WHERE n.name = new.name AND n.id != new.id
                            ORDER BY n.campaign DESC LIMIT 1), (new.campaign << 32) + new.id)
    WHERE id = new.id;
END;

CREATE INDEX findings_by_node ON findings (node);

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

-- From here on, what repeats is stored once. Older rows stay as they are, and the views read both.

-- The lists in a node's facts: its cards, interfaces and GPUs. `nodes.facts` keeps the rest.
CREATE TABLE hardware (id INTEGER PRIMARY KEY, lists TEXT NOT NULL);
ALTER TABLE nodes ADD COLUMN hardware INTEGER;

DROP VIEW v_nodes;
CREATE VIEW v_nodes AS
SELECT campaign, name AS id, coalesce(address, host) AS address, switch_group AS "group", status,
       reason, kernel, ofed,
       coalesce(substr(facts, 1, length(facts) - 1) || ',' ||
                (SELECT substr(lists, 2) FROM hardware w WHERE w.id = hardware), facts) AS facts,
       id AS serial, display_name AS name, shape, partner
FROM nodes
WHERE NOT spare;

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

INSERT INTO tool_results SELECT id, name, device, hca, status, reason, detail, said FROM tools;
INSERT INTO node_tools SELECT node, id, id FROM tools;
DROP VIEW v_tools;
DROP TABLE tools;
CREATE VIEW v_tools AS
SELECT n.campaign, n.name AS node, r.name, r.device, r.hca, r.status, r.reason, r.detail, r.said,
       (t.node << 32) + t.place AS serial
FROM nodes n JOIN node_tools t ON t.node = n.id JOIN tool_results r ON r.id = t.result;

-- A measurement's figures are a template for printf(), filled with six numbers, the figures of
-- its two ends, and what is left in its own `figures`.
CREATE TABLE templates (id INTEGER PRIMARY KEY, text TEXT NOT NULL UNIQUE);
CREATE TABLE ends (id INTEGER PRIMARY KEY, address TEXT, figures TEXT);
CREATE INDEX ends_by_words ON ends (address, figures);
ALTER TABLE measurements ADD COLUMN template INTEGER;
ALTER TABLE measurements ADD COLUMN from_end INTEGER;
ALTER TABLE measurements ADD COLUMN to_end INTEGER;
ALTER TABLE measurements ADD COLUMN n1;
ALTER TABLE measurements ADD COLUMN n2;
ALTER TABLE measurements ADD COLUMN n3;
ALTER TABLE measurements ADD COLUMN n4;
ALTER TABLE measurements ADD COLUMN n5;
ALTER TABLE measurements ADD COLUMN n6;

DROP VIEW v_measurements;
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
