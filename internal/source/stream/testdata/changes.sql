-- The files beside this one hold what Canal 1.1.7 and Debezium 3.6.1 published for it. To write them again:
--   go test -tags brokers,record ./test/brokers -run TestRecord
CREATE TABLE shelf(id INT PRIMARY KEY);
CREATE TABLE item(id INT PRIMARY KEY, sku VARCHAR(20), state ENUM('draft', 'live'), shelf INT, FOREIGN KEY (shelf) REFERENCES shelf(id) ON DELETE CASCADE);
INSERT INTO shelf VALUES (1);
INSERT INTO item VALUES (1, 'a', 'draft', 1), (2, NULL, 'live', NULL);
UPDATE item SET sku = IF(id = 1, NULL, 'é"'), state = 'live';
DELETE FROM item WHERE id = 2;
DELETE FROM shelf;
TRUNCATE item;
CREATE TABLE the_end(id INT);
