-- Each figure of a measurement has a column. What readers ask for most comes first, since SQLite
-- reads a row from its start.
DROP VIEW v_measurements;
DROP INDEX measurements_by_attempt;
CREATE TABLE new_measurements (
    id INTEGER PRIMARY KEY,
    attempt INTEGER NOT NULL REFERENCES attempts ON DELETE CASCADE,
    gbps REAL,
    test TEXT NOT NULL,
    status TEXT NOT NULL,
    from_node INTEGER NOT NULL,
    from_hca INTEGER,
    to_node INTEGER NOT NULL,
    to_hca INTEGER,
    "check" TEXT NOT NULL,
    time INTEGER NOT NULL DEFAULT (strftime('%s', 'now')),
    from_address TEXT,
    to_address TEXT,
    latency_us REAL,
    congested INTEGER,
    intervals INTEGER, -- of a soak
    error TEXT,
    from_end INTEGER, -- these two are rows of `ends`
    to_end INTEGER,
    other_figures TEXT, -- a JSON object of any that have no column
    -- Of RDMA:
    moved_bytes INTEGER, checked_bytes INTEGER, buffer_bytes INTEGER, mtu_bytes INTEGER,
    connection TEXT, checked_share REAL, register_ms REAL, connect_ms REAL, read_ms REAL,
    p99_us REAL, round_trips INTEGER, window_ms REAL, counted INTEGER, stalled_ms INTEGER,
    -- Of the checks over IP:
    sent_packets INTEGER, size_bytes INTEGER, path_mtu_bytes INTEGER, processes INTEGER,
    received_bytes INTEGER, retransmits INTEGER, streams INTEGER, threads INTEGER,
    connections INTEGER, messages INTEGER, sender_gpu TEXT, receiver_gpu TEXT,
    -- These are numbers too. Any type that SQLite has would change either 0 to 0.0 or 58.0 to 58.
    max_latency_us, mean_latency_us, loss_percent, sender_core_percent, receiver_core_percent,
    sender_cpu_percent, receiver_cpu_percent, messages_per_s, elapsed_ms
);

-- LIMIT and OFFSET keep SQLite from filling the template again for each column.
INSERT INTO new_measurements
SELECT id, attempt, gbps, test, status, from_node, from_hca, to_node, to_hca, "check", time,
       from_address, to_address, latency_us,
       json_extract(f, '$.congested'), json_extract(f, '$.intervals'), error, from_end, to_end,
       nullif(json_remove(f,
           '$.from', '$.to', '$.congested', '$.intervals', '$.moved_bytes', '$.checked_bytes',
           '$.buffer_bytes', '$.mtu_bytes', '$.connection', '$.checked_share', '$.register_ms',
           '$.connect_ms', '$.read_ms', '$.p99_us', '$.round_trips', '$.window_ms', '$.counted',
           '$.stalled_ms', '$.max_latency_us', '$.sent_packets', '$.loss_percent', '$.size_bytes',
           '$.path_mtu_bytes', '$.sender_core_percent', '$.receiver_core_percent', '$.processes',
           '$.received_bytes', '$.retransmits', '$.sender_cpu_percent', '$.receiver_cpu_percent',
           '$.streams', '$.threads', '$.mean_latency_us', '$.connections', '$.messages',
           '$.messages_per_s', '$.elapsed_ms', '$.sender_gpu', '$.receiver_gpu'), '{}'),
       json_extract(f, '$.moved_bytes'), json_extract(f, '$.checked_bytes'),
       json_extract(f, '$.buffer_bytes'), json_extract(f, '$.mtu_bytes'),
       json_extract(f, '$.connection'), json_extract(f, '$.checked_share'),
       json_extract(f, '$.register_ms'), json_extract(f, '$.connect_ms'),
       json_extract(f, '$.read_ms'), json_extract(f, '$.p99_us'), json_extract(f, '$.round_trips'),
       json_extract(f, '$.window_ms'), json_extract(f, '$.counted'),
       json_extract(f, '$.stalled_ms'), json_extract(f, '$.sent_packets'),
       json_extract(f, '$.size_bytes'), json_extract(f, '$.path_mtu_bytes'),
       json_extract(f, '$.processes'), json_extract(f, '$.received_bytes'),
       json_extract(f, '$.retransmits'), json_extract(f, '$.streams'), json_extract(f, '$.threads'),
       json_extract(f, '$.connections'), json_extract(f, '$.messages'),
       json_extract(f, '$.sender_gpu'), json_extract(f, '$.receiver_gpu'),
       json_extract(f, '$.max_latency_us'), json_extract(f, '$.mean_latency_us'),
       json_extract(f, '$.loss_percent'), json_extract(f, '$.sender_core_percent'),
       json_extract(f, '$.receiver_core_percent'), json_extract(f, '$.sender_cpu_percent'),
       json_extract(f, '$.receiver_cpu_percent'), json_extract(f, '$.messages_per_s'),
       json_extract(f, '$.elapsed_ms')
FROM (SELECT m.id, attempt, gbps, test, status, from_node, from_hca, to_node, to_hca, "check", time,
             fe.address AS from_address, te.address AS to_address, latency_us, error,
             CASE WHEN fe.figures IS NOT NULL THEN fe.id END AS from_end,
             CASE WHEN te.figures IS NOT NULL THEN te.id END AS to_end,
             printf(s.text, n1, n2, n3, n4, n5, n6, fe.figures, te.figures, m.figures) AS f
      FROM measurements m LEFT JOIN templates s ON s.id = m.template
      LEFT JOIN ends fe ON fe.id = m.from_end LEFT JOIN ends te ON te.id = m.to_end
      LIMIT -1 OFFSET 0);
DROP TABLE measurements;
DROP TABLE templates;
ALTER TABLE new_measurements RENAME TO measurements;
CREATE INDEX measurements_by_attempt ON measurements (attempt);

-- `ends` keeps how an HCA took part in a transfer, as JSON. Its addresses are no longer used.
DROP INDEX ends_by_words;
DELETE FROM ends WHERE figures IS NULL;

-- printf() shows nothing for a NULL, and so leaves out each figure that the row lacks.
CREATE VIEW v_measurements AS
SELECT p.campaign, strftime('%Y-%m-%dT%H:%M:%SZ', m.time, 'unixepoch') AS time, p.round,
       p.id AS pair, t.number AS attempt, m."check", m.test, m.status, m.gbps, m.latency_us, m.error,
       fn.name AS from_node, fh.label AS from_hca, m.from_address,
       tn.name AS to_node, th.label AS to_hca, m.to_address, fh.rail,
       coalesce('{' || nullif(substr(printf(
           '%s%s%s%s%s%s%s%s%s%s%s%s%s%s%s%s%s%s%s%s%s%s%s%s%s%s%s%s%s%s%s%s%s%s%s%s%s%s%s%s',
           ',"moved_bytes":' || m.moved_bytes, ',"checked_bytes":' || m.checked_bytes,
           ',"buffer_bytes":' || m.buffer_bytes, ',"mtu_bytes":' || m.mtu_bytes,
           ',"connection":' || nullif(json_quote(m.connection), 'null'),
           ',"checked_share":' || m.checked_share, ',"register_ms":' || m.register_ms,
           ',"connect_ms":' || m.connect_ms, ',"read_ms":' || m.read_ms, ',"p99_us":' || m.p99_us,
           ',"round_trips":' || m.round_trips, ',"window_ms":' || m.window_ms,
           CASE m.counted WHEN 1 THEN ',"counted":true' WHEN 0 THEN ',"counted":false' END,
           ',"intervals":' || m.intervals, ',"stalled_ms":' || m.stalled_ms,
           ',"max_latency_us":' || m.max_latency_us, ',"sent_packets":' || m.sent_packets,
           ',"loss_percent":' || m.loss_percent, ',"size_bytes":' || m.size_bytes,
           ',"path_mtu_bytes":' || m.path_mtu_bytes,
           ',"sender_core_percent":' || m.sender_core_percent,
           ',"receiver_core_percent":' || m.receiver_core_percent, ',"processes":' || m.processes,
           ',"received_bytes":' || m.received_bytes, ',"retransmits":' || m.retransmits,
           ',"sender_cpu_percent":' || m.sender_cpu_percent,
           ',"receiver_cpu_percent":' || m.receiver_cpu_percent, ',"streams":' || m.streams,
           ',"threads":' || m.threads, ',"mean_latency_us":' || m.mean_latency_us,
           ',"connections":' || m.connections, ',"messages":' || m.messages,
           ',"messages_per_s":' || m.messages_per_s, ',"elapsed_ms":' || m.elapsed_ms,
           ',"sender_gpu":' || nullif(json_quote(m.sender_gpu), 'null'),
           ',"receiver_gpu":' || nullif(json_quote(m.receiver_gpu), 'null'),
           CASE m.congested WHEN 1 THEN ',"congested":true' WHEN 0 THEN ',"congested":false' END,
           ',"from":' || (SELECT figures FROM ends WHERE id = m.from_end),
           ',"to":' || (SELECT figures FROM ends WHERE id = m.to_end),
           ',' || nullif(substr(m.other_figures, 2, length(m.other_figures) - 2), '')
       ), 2), '') || '}', m.other_figures) AS figures,
       m.id AS serial
FROM pairs p
JOIN attempts t ON t.pair = p.id
JOIN measurements m ON m.attempt = t.id
JOIN nodes fn ON fn.id = m.from_node
JOIN nodes tn ON tn.id = m.to_node
LEFT JOIN hcas fh ON fh.id = m.from_hca
LEFT JOIN hcas th ON th.id = m.to_hca;

-- An earlier campaign in which the clock was set back may have ended before it started.
UPDATE campaigns SET finished = started WHERE finished < started;

-- A node's shape, or else its product.
ALTER TABLE medians RENAME COLUMN product TO model;

-- The writer numbers machines itself.
DROP TRIGGER number_machine;

-- It came with the campaign's lease, and goes when that is released.
ALTER TABLE nodes ADD COLUMN leased INTEGER NOT NULL DEFAULT 0;

-- A partner or a spare showed a fault, which is no finding.
ALTER TABLE nodes ADD COLUMN unjudged_fault INTEGER NOT NULL DEFAULT 0;

-- A value that is expected of the node could not be read, so it closes no mismatch.
ALTER TABLE nodes ADD COLUMN unreadable INTEGER NOT NULL DEFAULT 0;
UPDATE nodes SET unreadable = 1 WHERE reason = 'a value that is expected of it cannot be read';

-- The highest bandwidth of each node in each test, over links of one rate (0 off the rails). A later
-- campaign that comes near these need not read the measurements to know that it has no drift.
CREATE TABLE peaks (
    node INTEGER NOT NULL REFERENCES nodes ON DELETE CASCADE,
    "check" TEXT NOT NULL,
    test TEXT NOT NULL,
    link_gbps REAL NOT NULL,
    gbps REAL NOT NULL,
    PRIMARY KEY (node, "check", test, link_gbps)
) WITHOUT ROWID;

CREATE INDEX standing_exclusions_by_node ON standing_exclusions (node);
CREATE INDEX standing_exclusions_by_guid ON standing_exclusions (guid);
CREATE INDEX standing_exclusions_by_machine ON standing_exclusions (machine);
CREATE INDEX troubled_nodes ON nodes (machine) WHERE status IN ('suspect', 'bad');
CREATE INDEX troubled_hcas ON hcas (node) WHERE status IN ('suspect', 'bad');

-- What a rail can carry. Equal ones share a row, and an HCA that is no rail has none.
CREATE TABLE ceilings (
    id INTEGER PRIMARY KEY,
    gbps REAL,
    set_by TEXT, -- in words
    floor_gbps REAL
);
CREATE INDEX ceilings_by_words ON ceilings (set_by, gbps, floor_gbps);
ALTER TABLE hcas ADD COLUMN ceiling INTEGER;

-- Earlier campaigns had rails, and did not store their ceilings.
INSERT INTO ceilings (id) SELECT 1 FROM hcas WHERE rail IS NOT NULL LIMIT 1;
UPDATE hcas SET ceiling = 1 WHERE rail IS NOT NULL;

-- A pair that runs slow rails one at a time. Earlier ones repeated only the test that was slow.
ALTER TABLE pairs ADD COLUMN alone INTEGER NOT NULL DEFAULT 0;
UPDATE pairs SET alone = 1
WHERE retest AND (SELECT min(m.test IN ('read', 'write'))
                  FROM attempts t JOIN measurements m ON m.attempt = t.id WHERE t.pair = pairs.id);

DROP VIEW v_hcas;
CREATE VIEW v_hcas AS
SELECT n.campaign, n.name AS node, h.name, h.port, h.label, h.guid, h.status, h.reason, h.rail,
       h.pci, h.firmware, h.state, h.link_layer, h.gbps,
       c.gbps AS ceiling_gbps, c.set_by AS ceiling, c.floor_gbps
FROM hcas h JOIN nodes n ON n.id = h.node LEFT JOIN ceilings c ON c.id = h.ceiling
WHERE NOT n.spare;

ALTER TABLE findings ADD COLUMN cause TEXT;

DROP VIEW v_findings;
CREATE VIEW v_findings AS
SELECT f.campaign, f.severity, f.kind, n.name AS node, f.hca, p.name AS peer, f.message, f.evidence,
       f.advice, f.id AS serial, f.cause
FROM findings f LEFT JOIN nodes n ON n.id = f.node LEFT JOIN nodes p ON p.id = f.peer;

-- The settings that were in effect, typed or not. Equal settings have equal text.
CREATE TABLE settings (
    campaign INTEGER NOT NULL REFERENCES campaigns ON DELETE CASCADE,
    name TEXT NOT NULL,
    value TEXT NOT NULL, -- JSON
    bears_on_figures INTEGER NOT NULL,
    PRIMARY KEY (campaign, name)
) WITHOUT ROWID;

-- Earlier campaigns stored what was typed. These are the options of format 3, with their defaults.
WITH known (name, type, preset, bears_on_figures) AS (VALUES
    ('size', 'bytes', '16M', 1), ('duration', 'time', '2', 1), ('tcp-duration', 'time', '10', 1),
    ('memory', 'word', 'host', 1), ('qps', 'number', '4', 1), ('rails', 'number', NULL, 1),
    ('select', 'word', 'first', 1), ('hca', 'hcas', NULL, 1), ('exclude-hca', 'hcas', NULL, 1),
    ('gid-index', 'number', NULL, 1), ('tos', 'number', NULL, 1), ('sl', 'number', NULL, 1),
    ('pkey', 'hex', NULL, 1), ('pairing', 'word', 'adjacent', 1), ('max-pairs', 'number', NULL, 1),
    ('max-crossing', 'number', '0', 1), ('secondary-vnic', 'text', NULL, 1),
    ('force', 'flag', 'no', 1), ('exclude', 'texts', NULL, 0), ('partners', 'texts', NULL, 0),
    ('test-excluded', 'flag', 'no', 0), ('provider-option', 'texts', NULL, 0),
    ('provider-timeout', 'time', NULL, 0), ('provider-fanout', 'number', '16', 0),
    ('user', 'text', NULL, 0), ('identity', 'texts', NULL, 0), ('port', 'number', NULL, 0),
    ('jump', 'text', NULL, 0), ('ssh-config', 'text', NULL, 0), ('known-hosts', 'text', NULL, 0),
    ('host-keys', 'word', 'accept-new', 0), ('via', 'word', 'auto', 0),
    ('fanout', 'number', '64', 0), ('connect-timeout', 'time', '20', 0),
    ('selector', 'text', NULL, 0), ('namespace', 'text', NULL, 0), ('container', 'text', NULL, 0),
    ('context', 'text', NULL, 0), ('checks', 'checks', 'links,tools,rdma,ping,iperf3', 0),
    ('attempts', 'number', '3', 0), ('seed', 'number', '1', 0), ('timeout', 'time', '600', 0),
    ('passive', 'flag', 'no', 0), ('wait-ready', 'time', '0', 0), ('soak', 'time', '0', 0),
    ('deadline', 'time', '0', 0), ('expect', 'joined', NULL, 0), ('baseline', 'text', NULL, 0),
    ('shape', 'text', NULL, 0), ('fail-on', 'word', 'fault', 0), ('min-gbps', 'number', NULL, 0),
    ('min-share', 'number', NULL, 0), ('min-ratio', 'number', '0.75', 0),
    ('warn-ratio', 'number', '0.93', 0), ('max-latency-us', 'number', '0', 0),
    ('tcp-min-gbps', 'number', NULL, 0), ('label', 'text', NULL, 0)),
checks (name) AS (VALUES
    ('links'), ('tools'), ('rdma'), ('ping'), ('iperf3'), ('tcp'), ('rdmacm'), ('ucx')),
typed AS (
    SELECT campaign, name, group_concat(value) AS joined, json_group_array(value) AS texts,
           max(rowid) AS latest
    FROM (SELECT rowid, * FROM options WHERE trim(value, ', ' || char(9)) != '' ORDER BY rowid)
    GROUP BY campaign, name),
given AS (
    SELECT c.id AS campaign, k.*, t.joined, t.texts,
           coalesce((SELECT value FROM options WHERE rowid = t.latest), k.preset) AS text,
           lower(trim(coalesce((SELECT value FROM options WHERE rowid = t.latest), k.preset))) AS word,
           replace(replace(coalesce(t.joined, k.preset), ' ', ','), char(9), ',') AS list,
           (SELECT lower(value) IN ('yes', 'true') FROM options
            WHERE campaign = c.id AND name = 'passive' ORDER BY rowid DESC) AS passive
    FROM campaigns c CROSS JOIN known k
    LEFT JOIN typed t ON t.campaign = c.id AND t.name = replace(k.name, 'tcp-duration', 'duration'))
INSERT INTO settings
SELECT campaign, name,
       CASE type
       WHEN 'number' THEN printf('%.12g', CAST(word AS REAL))
       WHEN 'time' THEN printf('%.12g', round(CAST(word AS REAL) * 1000 * CASE
           WHEN word GLOB '*m' OR word GLOB '*min' THEN 60 WHEN word GLOB '*h' THEN 3600
           WHEN word GLOB '*d' THEN 86400 ELSE 1 END) / 1000)
       WHEN 'bytes' THEN CAST(CAST(word AS REAL) * CASE
           WHEN word GLOB '*k*' THEN 1 << 10 WHEN word GLOB '*m*' THEN 1 << 20
           WHEN word GLOB '*g*' THEN 1 << 30 ELSE 1 END AS INTEGER)
       WHEN 'hex' THEN json_quote('0x' || ltrim(word, '+0x'))
       WHEN 'flag' THEN CASE WHEN word IN ('yes', 'true') THEN 'true' ELSE 'false' END
       WHEN 'word' THEN json_quote(word)
       WHEN 'text' THEN json_quote(text)
       WHEN 'joined' THEN json_quote(joined)
       WHEN 'texts' THEN texts
       WHEN 'hcas' THEN (SELECT json_group_array(value) FROM (
           SELECT DISTINCT value FROM json_each('[' || replace(json_quote(list), ',', '","') || ']')
           WHERE value != '' ORDER BY value))
       WHEN 'checks' THEN (SELECT json_group_array(c.name) FROM checks c
           WHERE instr(',' || lower(list) || ',', ',' || c.name || ',')
             AND (passive IS NOT 1 OR c.name IN ('links', 'tools')))
       END,
       bears_on_figures
FROM given WHERE text IS NOT NULL;
INSERT INTO settings
SELECT campaign, 'provider', json_quote(provider), 0 FROM provisions WHERE provider IS NOT NULL;

-- Campaigns with the same `settings` can be compared. `options` is how those were typed.
DROP VIEW loads;
CREATE VIEW loads AS
SELECT c.id AS campaign,
       (SELECT coalesce(group_concat(name || '=' || replace(trim(value, '[]'), '"', ''), ' '), '')
        FROM (SELECT name, value FROM settings WHERE campaign = c.id AND bears_on_figures
              ORDER BY name)) AS settings,
       (SELECT coalesce(group_concat(name || '=' || value, ' '), '')
        FROM (SELECT o.name, o.value FROM options o JOIN settings s USING (campaign, name)
              WHERE o.campaign = c.id AND s.bears_on_figures ORDER BY o.name, o.value)) AS options
FROM campaigns c;

-- Copies of those two, which are asked for once for each node.
ALTER TABLE campaigns ADD COLUMN load TEXT;
ALTER TABLE campaigns ADD COLUMN typed_load TEXT;
UPDATE campaigns
SET (load, typed_load) = (SELECT settings, options FROM loads WHERE campaign = campaigns.id);

-- What a node's image is. Nodes with the same software and settings share a row.
CREATE TABLE images (id INTEGER PRIMARY KEY, facts TEXT NOT NULL UNIQUE);
ALTER TABLE nodes ADD COLUMN image INTEGER;
ALTER TABLE nodes ADD COLUMN image_id TEXT; -- its provider's

DROP VIEW v_nodes;
CREATE VIEW v_nodes AS
SELECT campaign, name AS id, coalesce(address, host) AS address, switch_group AS "group", status,
       reason, kernel, ofed,
       substr(facts, 1, length(facts) - 1) || ',' ||
       coalesce((SELECT '"image":' || i.facts || ',' FROM images i WHERE i.id = image), '') ||
       (SELECT substr(lists, 2) FROM hardware w WHERE w.id = hardware) AS facts,
       id AS serial, display_name AS name, shape, partner, image_id,
       (SELECT json_extract(i.facts, '$.os') FROM images i WHERE i.id = image) AS os
FROM nodes
WHERE NOT spare;

CREATE VIEW v_netdevs AS
SELECT n.campaign, n.name AS node, json_extract(d.value, '$.name') AS name,
       json_extract(d.value, '$.rdma') AS rdma, json_extract(d.value, '$.kind') AS kind,
       json_extract(d.value, '$.hca') AS hca, json_extract(d.value, '$.port') AS port,
       json_extract(d.value, '$.mac') AS mac, json_extract(d.value, '$.mtu') AS mtu,
       json_extract(d.value, '$.gbps') AS gbps, json_extract(d.value, '$.up') AS up,
       json_extract(d.value, '$.default_route') AS default_route,
       json_extract(d.value, '$.addresses') AS addresses,
       json_extract(d.value, '$.master') AS master
FROM nodes n JOIN hardware w ON w.id = n.hardware, json_each(w.lists, '$.netdevs') d
WHERE NOT n.spare;

-- Findings as they are followed until they close. These rows hold all that is needed to judge them,
-- and outlive their campaign for as long as a part is open or gone.
CREATE TABLE tracked_findings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    campaign INTEGER NOT NULL,
    serial INTEGER NOT NULL, -- its row of `findings`
    verdict INTEGER NOT NULL,
    time INTEGER NOT NULL,
    origin INTEGER NOT NULL, -- the first campaign that found it, and when
    since INTEGER NOT NULL,
    severity TEXT NOT NULL,
    kind TEXT NOT NULL,
    node TEXT,
    hca TEXT,
    peer TEXT,
    message TEXT NOT NULL,
    advice TEXT NOT NULL,
    "check" TEXT NOT NULL, -- from here on, its demand
    tests INTEGER NOT NULL,
    gate_gbps REAL NOT NULL,
    limit_us REAL NOT NULL,
    load INTEGER NOT NULL,
    soak INTEGER NOT NULL,
    same_partner INTEGER NOT NULL,
    terms TEXT NOT NULL,
    compared INTEGER NOT NULL,
    stops_port INTEGER NOT NULL, -- its port is of no use, even where a spare has made up for it
    node_status TEXT NOT NULL, -- what it makes of its nodes
    connections INTEGER NOT NULL -- so many must pass, where it showed only now and then
);
CREATE INDEX tracked_findings_by_campaign ON tracked_findings (campaign);

-- A card with a GUID has two rows: one follows the card, and one stays with its slot.
CREATE TABLE parts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    finding INTEGER NOT NULL REFERENCES tracked_findings ON DELETE CASCADE,
    role TEXT NOT NULL,                 -- 'node', 'slot', 'card' or 'fleet'
    state TEXT NOT NULL DEFAULT 'open', -- or 'met', 'gone', 'repeated' or 'closed'
    node TEXT NOT NULL,
    machine INTEGER,
    hca TEXT,
    rail TEXT,
    guid TEXT,
    pci TEXT,
    port INTEGER,
    address TEXT,
    ports INTEGER NOT NULL
);
CREATE INDEX parts_by_finding ON parts (finding);
CREATE INDEX open_parts_by_node ON parts (node) WHERE state = 'open';
CREATE INDEX followed_cards ON parts (guid) WHERE role = 'card' AND state IN ('open', 'gone');

-- What users closed by hand. Pruning leaves these.
CREATE TABLE closures (
    id INTEGER PRIMARY KEY,
    time INTEGER NOT NULL DEFAULT (strftime('%s', 'now')),
    campaign INTEGER NOT NULL,
    severity TEXT NOT NULL,
    kind TEXT NOT NULL,
    node TEXT,
    hca TEXT,
    guid TEXT,
    message TEXT NOT NULL,
    reason TEXT NOT NULL
);

-- Each node's latest status other than 'untested', from a campaign that ended.
CREATE TABLE latest_verdicts (
    node TEXT PRIMARY KEY,
    machine INTEGER,
    display_name TEXT,
    status TEXT NOT NULL,
    campaign INTEGER NOT NULL,
    time INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX latest_verdicts_by_machine ON latest_verdicts (machine);
CREATE INDEX latest_verdicts_by_name ON latest_verdicts (display_name);

-- The options that a rerun of a rerun starts from, as a JSON list; NULL for all of its `options`.
ALTER TABLE campaigns ADD COLUMN passed_on TEXT;

DROP TRIGGER open_followups;

-- Each standing exclusion, with every node that it may now apply to.
CREATE VIEW exclusion_places AS
SELECT id, node, hca, guid, pci, port FROM standing_exclusions
UNION SELECT x.id, v.node, hca, guid, pci, port
FROM standing_exclusions x JOIN latest_verdicts v ON v.machine = x.machine OR v.display_name = x.node
UNION SELECT id, (SELECT node_name FROM cards WHERE guid = x.guid ORDER BY id DESC LIMIT 1), hca,
       guid, pci, port
FROM standing_exclusions x WHERE guid IN (SELECT guid FROM hcas WHERE guid = x.guid);

-- The open parts that a standing exclusion keeps from being tested.
CREATE VIEW excluded_parts AS
SELECT DISTINCT p.id
FROM exclusion_places x CROSS JOIN parts p ON p.node = x.node AND p.state = 'open'
WHERE x.hca IS NULL OR (coalesce(x.port = p.port, 1) AND
    CASE WHEN x.guid IS NOT NULL AND p.guid IS NOT NULL THEN x.guid = p.guid
         WHEN x.pci IS NOT NULL AND p.pci IS NOT NULL THEN x.pci = p.pci
         ELSE x.hca = p.hca OR instr(p.hca, x.hca || ':') = 1 END);

-- The open parts, once for each finding and port. Those of a finding on a whole fleet name no node.
CREATE VIEW open_ports AS
SELECT node, finding, hca, max(guid) AS guid, node AS seen_on,
       min(id IN (SELECT id FROM excluded_parts)) AS excluded
FROM parts WHERE state = 'open' AND role != 'fleet' GROUP BY node, finding, hca
UNION ALL
SELECT NULL, finding, hca, max(guid), node, 0
FROM parts WHERE state = 'open' AND role = 'fleet' GROUP BY finding, hca;

CREATE VIEW v_open_findings AS
SELECT f.campaign, strftime('%Y-%m-%dT%H:%M:%SZ', f.time, 'unixepoch') AS time, f.severity, f.kind,
       p.node, p.hca, p.guid, CASE WHEN p.seen_on = f.peer THEN f.node ELSE f.peer END AS peer,
       f.message, f.advice, f.origin,
       strftime('%Y-%m-%dT%H:%M:%SZ', f.since, 'unixepoch') AS since, f."check",
       nullif(f.gate_gbps, 0) AS gate_gbps, nullif(f.limit_us, 0) AS limit_us, p.excluded,
       f.id AS serial
FROM open_ports p CROSS JOIN tracked_findings f ON f.id = p.finding;

CREATE VIEW v_closures AS
SELECT strftime('%Y-%m-%dT%H:%M:%SZ', time, 'unixepoch') AS time, campaign, severity, kind, node,
       hca, guid, message, reason, id AS serial
FROM closures;

-- Open findings outweigh the latest verdict. Of a verdict that no finding upholds, only 'good' stands.
CREATE VIEW v_status AS
WITH weighted AS (
    SELECT p.node, campaign, time, severity,
           CASE WHEN excluded AND p.hca IS NOT NULL AND
                     (SELECT status FROM latest_verdicts v WHERE v.node = p.node) = 'good' THEN 1
                ELSE CASE node_status WHEN 'bad' THEN 5 WHEN 'suspect' THEN 4
                     WHEN 'unreachable' THEN 3 WHEN 'untested' THEN 2 ELSE stops_port END
           END AS weight
    FROM open_ports p CROSS JOIN tracked_findings f ON f.id = p.finding),
known (node, listed, campaign, time, weight, faults, warnings, exclusions, whole) AS (
    SELECT node, 1, campaign, time, max((weight << 32) + campaign) >> 32, sum(severity = 'fault'),
           sum(severity = 'warning'), 0, 0
    FROM weighted WHERE node IS NOT NULL GROUP BY node
    UNION ALL SELECT node, 1, NULL, NULL, 0, 0, 0, 0, 0 FROM latest_verdicts
    UNION ALL SELECT node, 1, NULL, NULL, 0, 0, 0, 0, 0 FROM standing_exclusions WHERE machine IS NULL
    UNION ALL SELECT node, 0, NULL, NULL, 0, 0, 0, 1, hca IS NULL FROM exclusion_places),
summed AS (
    SELECT node, max(campaign) AS campaign, max(time) AS time, max(weight) AS weight,
           sum(faults) AS faults, sum(warnings) AS warnings, sum(exclusions) AS exclusions,
           max(whole) AS whole
    FROM known GROUP BY node HAVING max(listed)),
rated AS (
    SELECT s.*, v.display_name, v.status AS verdict, v.campaign AS verdict_campaign,
           v.time AS verdict_time,
           CASE WHEN weight = 5 THEN 'bad'
                WHEN weight = 4 THEN 'suspect'
                WHEN weight = 3 THEN 'unreachable'
                WHEN weight = 2 OR whole OR v.status IS NOT 'good' THEN 'untested'
                WHEN weight = 1 OR exclusions THEN 'degraded'
                ELSE 'good' END AS status
    FROM summed s LEFT JOIN latest_verdicts v ON v.node = s.node)
SELECT node AS id, status,
       CASE WHEN weight > 1 AND verdict IS NOT status THEN campaign
            ELSE coalesce(verdict_campaign, campaign) END AS campaign,
       strftime('%Y-%m-%dT%H:%M:%SZ', CASE WHEN weight > 1 AND verdict IS NOT status THEN time
                                      ELSE coalesce(verdict_time, time) END, 'unixepoch') AS time,
       faults, warnings, exclusions, display_name AS name
FROM rated;
