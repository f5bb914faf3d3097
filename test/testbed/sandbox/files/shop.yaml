apiVersion: unstale.dev/v1alpha1
kind: CacheConsistencyPolicy
metadata:
  name: shop
spec:
  source:
    mysql:
      address: 127.0.0.1:3306
      database: shop
      secretRef: {name: shop-mysql}
  target:
    redis:
      addresses: [127.0.0.1:6379]
  rules:
  - name: product
    table: product
    keys: ["product:#{id}"]
