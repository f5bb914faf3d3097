# The platform declares a server once. Its relay reads the binlog for every policy that names it.
apiVersion: unstale.dev/v1alpha1
kind: SharedSource
metadata:
  name: main
  namespace: data
spec:
  mysql:
    address: mysql.data.svc:3306
    secretRef: {name: replication} # the only account with REPLICATION SLAVE and REPLICATION CLIENT
  grants:
  - databases: [shop]
    namespaces: [shop]
  - databases: [blog]
    namespaceSelector:
      matchLabels: {team: blog}
---
# A tenant's policy gets the changes of the databases that its namespace is granted, and no others.
apiVersion: unstale.dev/v1alpha1
kind: CacheConsistencyPolicy
metadata:
  name: shop
  namespace: shop
spec:
  source:
    shared: {name: main, namespace: data}
    mysql:
      database: shop
      secretRef: {name: shop-mysql} # the tenant's own account, with SELECT only
  target:
    redis:
      addresses: [redis.shop.svc:6379]
  rules:
  - name: product
    table: product
    keys: ["product:#{id}"]
