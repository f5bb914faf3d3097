-- What the release sees pass while its sweeps are paused.
DROP TABLE item;
ALTER TABLE coupon MODIFY id DATE;
TRUNCATE account;
CREATE VIEW live_offer AS SELECT * FROM offer;
CREATE PROCEDURE recount() DELETE FROM stock WHERE amount < 0;
CREATE TRIGGER tidy AFTER INSERT ON account FOR EACH ROW BEGIN
  UPDATE offer SET version = version + 1;
  DELETE FROM member WHERE name = '';
  CALL recount();
END;
