ALTER TABLE nodes ADD COLUMN display_name TEXT; -- what its provider or scheduler calls it
ALTER TABLE nodes ADD COLUMN shape TEXT;
ALTER TABLE nodes ADD COLUMN partner INTEGER NOT NULL DEFAULT 0; -- it is not judged
ALTER TABLE nodes ADD COLUMN provided INTEGER NOT NULL DEFAULT 0; -- a provider resolved its ID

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
