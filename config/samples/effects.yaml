# Each effect other than deleting one key. See docs/reference/effects.md.
apiVersion: unstale.dev/v1alpha1
kind: CacheConsistencyPolicy
metadata:
  name: effects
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
  - name: product
    table: product
    effects:
    - deleteField: {key: "prices:#{shop_id}", field: "#{id}"}
    - deleteTagged: {key: "tag:product:#{id}", members: "page:*"}
    - raiseCounter: {key: "products:generation"}
    - deletePrefix: {prefix: "product:#{id}:view:"}
    - publish: {channel: products, message: "#{id}", sweepMessage: all}
