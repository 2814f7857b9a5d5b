-- `data` is the stored form of a small object. It is NULL for a larger one, which is a file.
CREATE TABLE objects (
    digest       BLOB    NOT NULL UNIQUE,
    size_bytes   INTEGER NOT NULL,
    stored_bytes INTEGER NOT NULL,
    data         BLOB
) STRICT;
CREATE INDEX files_by_size ON objects (size_bytes) WHERE data IS NULL;

-- One row, so that admitting a run does not sum the objects. Writers add to it themselves: a trigger
-- on INSERT would have SQLite journal each statement, which doubles the cost of a small object.
CREATE TABLE totals (stored_bytes INTEGER NOT NULL) STRICT;
INSERT INTO totals VALUES (0);
CREATE TRIGGER object_repaired AFTER UPDATE ON objects
    BEGIN UPDATE totals SET stored_bytes = stored_bytes + new.stored_bytes - old.stored_bytes; END;
CREATE TRIGGER object_removed AFTER DELETE ON objects
    BEGIN UPDATE totals SET stored_bytes = stored_bytes - old.stored_bytes; END;

-- `checksum` is the BLAKE3 of `body`. `remote` says where the record's objects are, if not here.
CREATE TABLE records (
    seq         INTEGER PRIMARY KEY,
    kind        TEXT    NOT NULL,
    id          TEXT    NOT NULL,
    received_ms INTEGER NOT NULL,
    checksum    BLOB    NOT NULL,
    body        BLOB    NOT NULL,
    remote      TEXT,
    UNIQUE (kind, id)
) STRICT;
CREATE INDEX records_by_kind ON records (kind, seq);

CREATE TABLE labels (
    kind   TEXT    NOT NULL,
    name   TEXT    NOT NULL,
    value  TEXT    NOT NULL,
    record INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    PRIMARY KEY (kind, name, value, record)
) STRICT, WITHOUT ROWID;
CREATE INDEX labels_by_record ON labels (record);

-- Where each object of a remote record lies in that record's file.
CREATE TABLE locations (
    digest       BLOB    NOT NULL,
    record       INTEGER NOT NULL REFERENCES records ON DELETE CASCADE,
    start        INTEGER NOT NULL,
    stored_bytes INTEGER NOT NULL,
    PRIMARY KEY (digest, record)
) STRICT, WITHOUT ROWID;
CREATE INDEX locations_by_record ON locations (record);
