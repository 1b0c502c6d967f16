-- What spans campaigns: standing exclusions and the follow-ups of a rerun.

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
    WHERE o.campaign = new.parent AND o.outcome = 'not-retested' AND NOT EXISTS (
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
