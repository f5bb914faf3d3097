#!/usr/bin/env bash
# Stands for the application: caches each value that is not cached, and leaves the others as they are.
set -euo pipefail

# Each line of the query's result is a key and its value.
cache() {
  mysql --batch --raw --skip-column-names -e "$1" | sed -E "s/'/\\\\'/g; s/^([^\t]*)\t(.*)/SET '\1' '\2' NX/" | redis-cli >/dev/null
}

cache "SELECT CONCAT('product:', id), JSON_OBJECT('id', id, 'title', title, 'price', price) FROM product"
cache "SELECT CONCAT('product:', p.id, ':card'), JSON_OBJECT('title', p.title, 'brand', b.name)
  FROM product p JOIN brand b ON b.id = p.brand_id"
cache "SELECT CONCAT('products:page:', (id + 9) DIV 10), CONCAT('[', GROUP_CONCAT(JSON_QUOTE(title) ORDER BY id), ']')
  FROM product GROUP BY 1"
cache "SELECT CONCAT('session:', id), 'a login, which no row holds' FROM product WHERE id <= 20"
