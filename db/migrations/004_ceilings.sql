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
