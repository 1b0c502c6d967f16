-- What a rail can carry. Like rails share a row, and an HCA that is no rail has none.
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

-- What a node's image is. Nodes with the same software and settings share a row.
CREATE TABLE images (id INTEGER PRIMARY KEY, facts TEXT NOT NULL UNIQUE);
ALTER TABLE nodes ADD COLUMN image INTEGER;
ALTER TABLE nodes ADD COLUMN image_id TEXT; -- its provider's

DROP VIEW v_nodes;
CREATE VIEW v_nodes AS
SELECT campaign, name AS id, coalesce(address, host) AS address, switch_group AS "group", status,
       reason, kernel, ofed,
       coalesce(substr(facts, 1, length(facts) - 1) || ',' ||
                coalesce((SELECT '"image":' || i.facts || ',' FROM images i WHERE i.id = image), '') ||
                (SELECT substr(lists, 2) FROM hardware w WHERE w.id = hardware), facts) AS facts,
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
FROM nodes n LEFT JOIN hardware w ON w.id = n.hardware,
     json_each(coalesce(w.lists, n.facts), '$.netdevs') d
WHERE NOT n.spare;
