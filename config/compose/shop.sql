CREATE DATABASE shop;
CREATE TABLE shop.product (id INT PRIMARY KEY, title VARCHAR(80) NOT NULL, price DECIMAL(8, 2) NOT NULL);
INSERT INTO shop.product VALUES (42, 'White kettle', 30), (43, 'White toaster', 30.5);

-- MySQL's image has made the account, from MYSQL_USER.
GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO unstale;
GRANT SELECT ON shop.* TO unstale;
