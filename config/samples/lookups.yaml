# Cached objects that join tables. See docs/reference/lookups.md.
apiVersion: unstale.dev/v1alpha1
kind: CacheConsistencyPolicy
metadata:
  name: lookups
spec:
  source:
    mysql:
      address: mysql.shop.svc:3306
      database: shop
      secretRef: {name: shop-mysql}
  target:
    redis:
      addresses: [redis.shop.svc:6379]
  rules:
  # A renamed brand clears the page of each of its products.
  - name: brand
    table: brand
    columns: [name]
    lookups:
    - table: product
      match: {brand_id: id}
      keys: ["product:#{id}:page"]
  # A changed order line clears its buyer's list.
  - name: order-line
    table: order_line
    lookups:
    - table: orders
      match: {id: order_id}
      keys: ["buyer:#{buyer_id}:orders"]
