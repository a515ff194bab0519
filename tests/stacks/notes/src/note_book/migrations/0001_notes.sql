CREATE TABLE notes (title text NOT NULL CHECK (title NOT LIKE '%;%'));
CREATE INDEX ON notes (title);
