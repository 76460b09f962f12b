-- version 1
PRAGMA application_id = 1196444487;
PRAGMA user_version = 10200;
CREATE TABLE gpkg_spatial_ref_sys (
    srs_name TEXT NOT NULL, srs_id INTEGER NOT NULL PRIMARY KEY, organization TEXT NOT NULL,
    organization_coordsys_id INTEGER NOT NULL, definition TEXT NOT NULL, description TEXT);
CREATE TABLE gpkg_contents (
    table_name TEXT NOT NULL PRIMARY KEY, data_type TEXT NOT NULL, identifier TEXT UNIQUE, description TEXT DEFAULT '',
    last_change DATETIME NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ','now')),
    min_x DOUBLE, min_y DOUBLE, max_x DOUBLE, max_y DOUBLE, srs_id INTEGER REFERENCES gpkg_spatial_ref_sys(srs_id));
CREATE TABLE gpkg_geometry_columns (
    table_name TEXT NOT NULL UNIQUE REFERENCES gpkg_contents(table_name), column_name TEXT NOT NULL,
    geometry_type_name TEXT NOT NULL, srs_id INTEGER NOT NULL REFERENCES gpkg_spatial_ref_sys(srs_id),
    z TINYINT NOT NULL, m TINYINT NOT NULL, PRIMARY KEY (table_name, column_name));
CREATE TABLE second_opinion_review (fid INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, key TEXT, value TEXT);
CREATE TABLE decisions (
    fid INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, geom MULTIPOLYGON, step MEDIUMINT, undone MEDIUMINT,
    pixels MEDIUMINT, action TEXT, old_class TEXT, new_class TEXT, scene TEXT, note TEXT, who TEXT, decided TEXT,
    kind TEXT, suggested TEXT, reason TEXT, confidence REAL);
INSERT INTO gpkg_spatial_ref_sys VALUES
    ('Undefined Cartesian SRS', -1, 'NONE', -1, 'undefined', NULL),
    ('Undefined geographic SRS', 0, 'NONE', 0, 'undefined', NULL),
    ('WGS 84', 4326, 'EPSG', 4326, :wgs84, NULL),
    ('The CRS of the review', 100000, 'NONE', 100000, :definition, NULL);
INSERT INTO gpkg_contents (table_name, data_type, identifier, srs_id) VALUES
    ('decisions', 'features', 'decisions', :srs), ('second_opinion_review', 'attributes', 'second_opinion_review', NULL);
INSERT INTO gpkg_geometry_columns VALUES ('decisions', 'geom', 'MULTIPOLYGON', :srs, 0, 0);
INSERT INTO second_opinion_review (key, value) VALUES ('format_version', '1'), ('crs', :crs), ('bookmark', '');

-- version 2
DROP TRIGGER IF EXISTS rtree_decisions_geom_insert;
DROP TRIGGER IF EXISTS rtree_decisions_geom_delete;
DROP TRIGGER IF EXISTS rtree_decisions_geom_update1;
DROP TRIGGER IF EXISTS rtree_decisions_geom_update2;
DROP TRIGGER IF EXISTS rtree_decisions_geom_update3;
DROP TRIGGER IF EXISTS rtree_decisions_geom_update4;
DROP TRIGGER IF EXISTS rtree_decisions_geom_update5;
DROP TRIGGER IF EXISTS rtree_decisions_geom_update6;
DROP TRIGGER IF EXISTS rtree_decisions_geom_update7;
DROP TABLE IF EXISTS rtree_decisions_geom;
CREATE TABLE IF NOT EXISTS gpkg_extensions (
    table_name TEXT, column_name TEXT, extension_name TEXT NOT NULL, definition TEXT NOT NULL, scope TEXT NOT NULL,
    UNIQUE (table_name, column_name, extension_name));
DELETE FROM gpkg_extensions WHERE table_name = 'decisions' AND extension_name = 'gpkg_rtree_index';
UPDATE gpkg_contents SET min_x = NULL, min_y = NULL, max_x = NULL, max_y = NULL;
ALTER TABLE decisions ADD COLUMN label TEXT;
ALTER TABLE decisions ADD COLUMN grid INTEGER;
ALTER TABLE decisions ADD COLUMN whole MEDIUMINT;
ALTER TABLE decisions ADD COLUMN feature_name TEXT;
ALTER TABLE decisions ADD COLUMN changes TEXT;
CREATE TABLE carried_over (id INTEGER PRIMARY KEY AUTOINCREMENT, decision INTEGER, label TEXT, whole INTEGER);
CREATE TABLE skips (
    id INTEGER PRIMARY KEY AUTOINCREMENT, step INTEGER, undone INTEGER, wkb BLOB, kind TEXT, item TEXT, note TEXT,
    who TEXT, decided TEXT);
CREATE TABLE layer_changes (
    id INTEGER PRIMARY KEY AUTOINCREMENT, batch TEXT, state TEXT, kind TEXT, details TEXT);
CREATE TABLE grids (id INTEGER PRIMARY KEY, width INTEGER, height INTEGER, transform TEXT, crs INTEGER);
CREATE TABLE reference_systems (id INTEGER PRIMARY KEY, wkt TEXT UNIQUE);
CREATE TABLE labels (
    id TEXT PRIMARY KEY, wkb BLOB, crs INTEGER, class TEXT, feature INTEGER, field_values TEXT, copies INTEGER,
    changes TEXT);
CREATE TABLE edits (
    id INTEGER PRIMARY KEY AUTOINCREMENT, batch TEXT, state TEXT, file TEXT, label TEXT, pieces TEXT, decisions TEXT,
    family INTEGER, position INTEGER, sibling TEXT, wkb_type INTEGER, attributes TEXT, written TEXT, changes TEXT);
CREATE TABLE classes (name TEXT PRIMARY KEY, field_values TEXT);
INSERT INTO second_opinion_review (key, value) VALUES ('revision', '0');
UPDATE second_opinion_review SET value = '2' WHERE key = 'format_version';
