# Models that goctl generated with --cache: a key for the primary key, and one for each unique index.
apiVersion: unstale.dev/v1alpha1
kind: CacheConsistencyPolicy
metadata:
  name: go-zero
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
  - name: user
    table: user_account
    keys:
    - "cache:userAccount:id:#{id}"
    - "cache:userAccount:mobile:#{mobile}"
    - "cache:userAccount:email:{#{email} true}" # a column that can be NULL, as Go prints a sql.NullString
    - "cache:userAccount:tenantId:name:#{tenant_id}:#{name}"
    sweep: {ownsPattern: true} # a name can have a colon
