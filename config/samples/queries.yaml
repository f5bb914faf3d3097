# Each rule gives the SELECT behind a cached value, and unstale works out which rows matter. See docs/reference/queries.md.
apiVersion: unstale.dev/v1alpha1
kind: CacheConsistencyPolicy
metadata:
  name: shop
spec:
  source:
    mysql:
      address: mysql.shop.svc:3306
      database: shop
      secretRef: {name: shop-mysql} # with the keys username and password
  target:
    redis:
      addresses: [redis.shop.svc:6379]
  rules:
  - name: product
    query: |
      SELECT p.price, b.name FROM product p
      JOIN brand b ON b.id = p.brand_id
      WHERE p.id = #{id}
    keys: ["product:#{id}"]
  - name: product-count
    query: |
      SELECT COUNT(*) FROM product WHERE brand_id = #{brand}
    keys: ["brand:#{brand}:count"]
  - name: cheapest
    query: |
      SELECT id, price FROM product ORDER BY price, id
    keys: ["cheapest:#{lang}:page:#{page}"]
    each:
    - {name: page, from: 1, to: 50}
    - {name: lang, values: [en, de]}
