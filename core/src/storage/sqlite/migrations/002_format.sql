-- From format 1 to format 2. docs/storage-format.md describes it.

-- data is JSON: what was measured about the model on the built-in sample.
CREATE TABLE calibrations (
    model INTEGER PRIMARY KEY,
    data  TEXT NOT NULL
);
