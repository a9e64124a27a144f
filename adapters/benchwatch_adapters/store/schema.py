"""The store's tables, as the statements that bring each format to the next."""

APPLICATION_ID = 0x626E6368  # "bnch"

MIGRATIONS = (
    """
    CREATE TABLE settings (key TEXT PRIMARY KEY, value) WITHOUT ROWID;
    CREATE TABLE timelines (id INTEGER PRIMARY KEY AUTOINCREMENT, era INTEGER NOT NULL, log TEXT);
    CREATE TABLE layouts (id INTEGER PRIMARY KEY, sensors TEXT NOT NULL UNIQUE);
    CREATE TABLE cases (
        timeline INTEGER, time REAL, starts INTEGER NOT NULL, layout INTEGER NOT NULL,
        readings BLOB NOT NULL, PRIMARY KEY (timeline, time)) WITHOUT ROWID;
    CREATE TABLE labels (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, timeline INTEGER NOT NULL,
        retracted INTEGER NOT NULL, body BLOB NOT NULL);
    CREATE TABLE versions (number INTEGER PRIMARY KEY AUTOINCREMENT, body BLOB NOT NULL);
    CREATE TABLE parts (version INTEGER, name TEXT, data BLOB NOT NULL, UNIQUE (version, name));
    CREATE TABLE edits (number INTEGER PRIMARY KEY, body BLOB NOT NULL);
    CREATE TABLE learner (name TEXT PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE alarms (id TEXT PRIMARY KEY, body BLOB NOT NULL) WITHOUT ROWID;
    CREATE TABLE replies (id TEXT PRIMARY KEY, time REAL NOT NULL, body BLOB NOT NULL);
    CREATE INDEX replies_by_time ON replies (time);
    CREATE TABLE journal (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL, sent INTEGER NOT NULL, payload BLOB NOT NULL);
    CREATE INDEX outbox ON journal (number) WHERE NOT sent;
    CREATE TABLE inbox (
        ticket INTEGER PRIMARY KEY AUTOINCREMENT, verb TEXT NOT NULL, payload BLOB NOT NULL,
        reply BLOB);
    INSERT INTO timelines (era) VALUES (0)
    """,
    """
    -- The versions of format 1 are fitted again on this learner's cases, as each is needed.
    INSERT INTO learner SELECT 'format_1', data FROM learner WHERE name = 'state';
    CREATE TABLE episodes (timeline INTEGER NOT NULL, fault TEXT NOT NULL, start REAL NOT NULL,
        stop REAL);
    CREATE INDEX open_episodes ON episodes (fault) WHERE stop IS NULL;
    INSERT INTO episodes
        SELECT (SELECT max(id) FROM timelines WHERE log IS NULL), id,
            json_extract(alarm, '$.onset'), NULL
        FROM (SELECT id, CAST(body AS TEXT) AS alarm FROM alarms)
        WHERE json_extract(alarm, '$.active') AND id NOT LIKE '%.%' AND id != 'unexplained';
    CREATE TABLE IF NOT EXISTS interval_layouts (id INTEGER PRIMARY KEY, body BLOB NOT NULL UNIQUE);
    CREATE TABLE IF NOT EXISTS intervals (
        number INTEGER PRIMARY KEY, timeline INTEGER NOT NULL, start REAL NOT NULL,
        stop REAL NOT NULL, layout INTEGER NOT NULL, figures BLOB NOT NULL,
        UNIQUE (timeline, start))
    """,
)
FORMAT = len(MIGRATIONS)
