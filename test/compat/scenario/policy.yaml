# Addresses come from Secrets, since the source's is part of the rules' fingerprint and differs in every test.
apiVersion: unstale.dev/v1alpha1
kind: CacheConsistencyPolicy
metadata: {namespace: shop, name: shop}
spec:
  source:
    mysql: {database: shop, secretRef: {name: mysql, passwordKey: secret}, losslessFailover: true}
  target:
    redis: {mode: Standalone, secretRef: {name: redis}}
  strategy: {type: Delete, secondDeleteDelay: 10ms}
  ttl: {base: 100h, jitterPercent: 1}
  retry:
    maxAttempts: 2
    initialBackoff: 10s
    queue: {}
    deadLetters: {disableRetry: true}
  rules:
  - name: product
    table: product
    keys: ["product:#{id}"]
    leases: true
    copies: 2
    filter: {expectedKeys: 40}
  - name: offer
    table: offer
    columns: [version]
    when: "id > 0"
    effects:
    - deleteField: {key: prices, field: "#{id}"}
    - deleteTagged: {key: "tag:#{id}", members: "page:*"}
    - raiseCounter: {key: "generation:#{id}"}
    - deletePrefix: {prefix: "offer:#{id}:view:"}
    - publish: {channel: offers, message: "#{id}", sweepMessage: all}
    lookups:
    - {table: product, match: {id: id}, keys: ["teaser:#{id}"]}
  - {name: order, tablePattern: "order_[0-9]+", keys: ["order:#{id}"], sweep: {skipOnlineSchemaChange: true}}
  - {name: item, table: item, keys: ["item:#{id}"]}
  - {name: coupon, database: shop, table: coupon, keys: ["coupon:#{id}"]}
  - {name: account, table: account, keys: ["account:#{id}"], sweep: {disabled: true}}
  - name: member
    table: member
    values: [{key: "member:#{name}", format: Hash, columns: [name], rename: {name: login}}]
    warmUp: {}
  - name: stock
    table: stock
    values: [{key: "stock:#{sku}", format: Text, expression: "string(amount)"}]
    warmUp: {where: "amount > 0", rowsPerSecond: 10}
