# yaml-language-server: $schema=../../schema/cacheconsistencypolicy_v1alpha1.json
# An edit of this file takes effect within seconds, with no restart.
apiVersion: unstale.dev/v1alpha1
kind: CacheConsistencyPolicy
metadata:
  name: shop
spec:
  source:
    mysql:
      address: mysql:3306
      database: shop
      secretRef: {name: shop-mysql} # from the variables UNSTALE_SECRET_SHOP_MYSQL_* in compose.yaml
  target:
    redis:
      addresses: [redis:6379]
  rules:
  - name: product
    table: product
    keys: ["product:#{id}"]
