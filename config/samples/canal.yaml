# Reads what Canal already publishes to RocketMQ, and keeps failed deletes there too. It needs no account on MySQL.
apiVersion: unstale.dev/v1alpha1
kind: CacheConsistencyPolicy
metadata:
  name: shop
spec:
  source:
    stream:
      format: Canal
      database: shop
      rocketMQ: {nameServers: [rocketmq.mq.svc:9876], topic: shop}
  target:
    redis:
      addresses: [redis.shop.svc:6379]
  retry:
    queue:
      rocketMQ: {nameServers: [rocketmq.mq.svc:9876]}
  rules:
  - name: product
    table: product
    keys: ["product:#{id}"]
