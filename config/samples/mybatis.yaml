# MyBatis's second-level cache with mybatis-redis: one hash for each mapper, named by its namespace.
apiVersion: unstale.dev/v1alpha1
kind: CacheConsistencyPolicy
metadata:
  name: mybatis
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
  - name: users
    table: users
    keys:
    - com.example.shop.UserMapper
    - com.example.shop.OrderMapper # its statements join users
  - name: orders
    table: orders
    keys: [com.example.shop.OrderMapper]
