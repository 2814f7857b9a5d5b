-- An index of which scope each record is in. It follows from the records, so its rows may be deleted at
-- any time, all together. Each kind's records are entered in order. A NULL `scope` is seen from all.
CREATE TABLE scopes (
    record INTEGER PRIMARY KEY REFERENCES records ON DELETE CASCADE,
    kind   TEXT NOT NULL,
    scope  TEXT
) STRICT;
CREATE INDEX scopes_by_kind ON scopes (kind, record);
