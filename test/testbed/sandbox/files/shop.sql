CREATE DATABASE shop;
USE shop;
CREATE TABLE brand (id INT PRIMARY KEY, name VARCHAR(40) NOT NULL);
CREATE TABLE product (
  id INT PRIMARY KEY,
  title VARCHAR(80) NOT NULL,
  price DECIMAL(8, 2) NOT NULL,
  brand_id INT NOT NULL,
  FOREIGN KEY (brand_id) REFERENCES brand (id)
);
INSERT INTO brand VALUES (1, 'Acme'), (2, 'Bolt'), (3, 'Crane'), (4, 'Delta'), (5, 'Ember');
-- 50 products: ten kinds in five colours. Product 42 is the white kettle.
INSERT INTO product
WITH RECURSIVE n (id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < 50)
SELECT id,
  CONCAT(ELT((id + 9) DIV 10, 'Red', 'Green', 'Blue', 'Black', 'White'), ' ',
    ELT(id % 10 + 1, 'bowl', 'teapot', 'kettle', 'toaster', 'whisk', 'ladle', 'grater', 'skillet', 'mug', 'jug')),
  9 + id / 2,
  id % 5 + 1
FROM n;
