ALTER TABLE nodes ADD COLUMN display_name TEXT; -- what its provider or scheduler calls it
ALTER TABLE nodes ADD COLUMN shape TEXT;
ALTER TABLE nodes ADD COLUMN partner INTEGER NOT NULL DEFAULT 0; -- it is not judged
