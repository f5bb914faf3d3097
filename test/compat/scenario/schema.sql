-- The tables as they are when the policy first starts. Between them they use each part of a stored definition.
CREATE TABLE brand (id INT PRIMARY KEY);
CREATE TABLE product (
  id INT UNSIGNED AUTO_INCREMENT PRIMARY KEY,
  brand_id INT,
  sku CHAR(8) CHARACTER SET latin1,
  shelf INT(5) ZEROFILL,
  price DECIMAL(8, 2),
  doubled DECIMAL(9, 2) AS (price * 2) VIRTUAL,
  state ENUM('draft', 'live') NOT NULL DEFAULT 'live',
  version INT NOT NULL DEFAULT 0,
  CONSTRAINT of_brand FOREIGN KEY (brand_id) REFERENCES brand (id) ON DELETE CASCADE ON UPDATE SET NULL
);
CREATE TABLE offer (id INT PRIMARY KEY, version INT NOT NULL DEFAULT 0);
CREATE TABLE order_0 (id INT PRIMARY KEY, version INT NOT NULL DEFAULT 0);
CREATE TABLE order_1 LIKE order_0;
CREATE TABLE item (id INT PRIMARY KEY);
CREATE TABLE coupon (id INT PRIMARY KEY);
CREATE TABLE account (id INT PRIMARY KEY);
CREATE TABLE member (name VARCHAR(20) PRIMARY KEY);
CREATE TABLE stock (sku VARCHAR(20) PRIMARY KEY, amount INT);

INSERT INTO brand VALUES (1), (2);
INSERT INTO product (id, brand_id) VALUES (1, 1), (2, 1), (3, 1), (4, 1), (5, 1), (6, 2);
INSERT INTO offer (id) VALUES (1), (2), (3);
INSERT INTO order_0 (id) VALUES (1), (2), (3), (4), (5), (6);
INSERT INTO member VALUES ('ann');
INSERT INTO stock VALUES ('a', 1), ('b', 2), ('c', 3);
