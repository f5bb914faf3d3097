unstale.shop.shop.dead:
  arguments:
    x-delivery-limit: 2147483647
    x-overflow: reject-publish
    x-queue-type: quorum
  messages:
  - body: '{"v":1,"verb":"delete","key":"bm9ib2R5J3M6/w==","published":true,"attempts":0,"error":"no
      rule could produce this key; correct the application or add a rule","firstFailedAt":"2026-12-27T13:32:26.920929992Z","lastFailedAt":"2026-12-27T13:32:26.925048455Z"}'
    contentType: application/json
  - body: '{"v":1,"published":true,"unreadable":"WyJ2IiAiOTkiICJrZXkiICJvcmRlcjoxIl0=","attempts":0,"error":"the
      message has a version that this unstale does not know; publish it with v set
      to 1","firstFailedAt":"2026-12-27T13:32:26.936229201Z","lastFailedAt":"2026-12-27T13:32:26.938641339Z"}'
    contentType: application/json
  - body: '{"v":1,"verb":"deleteLeased","key":"cHJvZHVjdDox","rule":"product","templates":"79f1a3ac","attempts":2,"error":"NOPERM
      No permissions to access a key","firstFailedAt":"2026-12-27T13:32:26.576378493Z","lastFailedAt":"2026-12-27T13:32:36.524888279Z"}'
    contentType: application/json
  - body: '{"v":1,"verb":"deleteLeased","key":"dGVhc2VyOjE=","rule":"offer","templates":"de9fdd83","attempts":2,"error":"NOPERM
      No permissions to access a key","firstFailedAt":"2026-12-27T13:32:26.612568105Z","lastFailedAt":"2026-12-27T13:32:36.524888379Z"}'
    contentType: application/json
  - body: '{"v":1,"verb":"deleteField","key":"cHJpY2Vz","arg":"MQ==","rule":"offer","templates":"de9fdd83","attempts":2,"error":"NOPERM
      No permissions to access a key","firstFailedAt":"2026-12-27T13:32:26.612615696Z","lastFailedAt":"2026-12-27T13:32:36.52488849Z"}'
    contentType: application/json
  - body: '{"v":1,"verb":"deleteTagged","key":"dGFnOjE=","arg":"MCBwYWdlOio=","rule":"offer","templates":"de9fdd83","attempts":2,"error":"NOPERM
      No permissions to access a key","firstFailedAt":"2026-12-27T13:32:26.647992079Z","lastFailedAt":"2026-12-27T13:32:36.524887879Z"}'
    contentType: application/json
  - body: '{"v":1,"verb":"raiseCounter","key":"Z2VuZXJhdGlvbjox","rule":"offer","templates":"de9fdd83","attempts":2,"error":"NOPERM
      No permissions to access a key","firstFailedAt":"2026-12-27T13:32:26.675308921Z","lastFailedAt":"2026-12-27T13:32:36.52488874Z"}'
    contentType: application/json
  - body: '{"v":1,"verb":"publish","key":"b2ZmZXJz","arg":"MQ==","rule":"offer","templates":"de9fdd83","attempts":2,"error":"NOPERM
      No permissions to access a channel","firstFailedAt":"2026-12-27T13:32:26.696272308Z","lastFailedAt":"2026-12-27T13:32:36.52488886Z"}'
    contentType: application/json
  - body: '{"v":1,"verb":"deleteLeased","key":"b3JkZXI6MQ==","rule":"order","templates":"779f0a2c","attempts":2,"error":"NOPERM
      No permissions to access a key","firstFailedAt":"2026-12-27T13:32:26.716645615Z","lastFailedAt":"2026-12-27T13:32:36.52488864Z"}'
    contentType: application/json
  witnesses:
  - unstale.shop.shop.dead.witness-GWB6WR5UIJSXDYTQZADKJNAXEL
unstale.shop.shop.failed-deletes:
  arguments:
    x-delivery-limit: 2147483647
    x-overflow: reject-publish
    x-queue-type: quorum
  messages:
  - body: order:4
    headers:
      v: "1"
  - body: order:abc
    headers:
      v: "1"
  witnesses:
  - unstale.shop.shop.failed-deletes.witness-GWB6WR5UIJSXDYTQZADKJNAXEL
unstale.shop.shop.ready:
  arguments:
    x-delivery-limit: 2147483647
    x-overflow: reject-publish
    x-queue-type: quorum
  messages:
  - body: '{"v":1,"verb":"deleteLeased","key":"cHJvZHVjdDoz","rule":"product","templates":"79f1a3ac","attempts":0,"error":"NOPERM
      No permissions to access a key","firstFailedAt":"2026-12-27T13:32:38.480870389Z","lastFailedAt":"2026-12-27T13:32:38.480870389Z"}'
    contentType: application/json
    correlationID: GWB6WR5UIJSXDYTQZADKJNAXEL
  - body: '{"v":1,"verb":"deleteLeased","key":"dGVhc2VyOjM=","rule":"offer","templates":"de9fdd83","attempts":0,"error":"NOPERM
      No permissions to access a key","firstFailedAt":"2026-12-27T13:32:38.504968621Z","lastFailedAt":"2026-12-27T13:32:38.504968621Z"}'
    contentType: application/json
    correlationID: GWB6WR5UIJSXDYTQZADKJNAXEL
  - body: '{"v":1,"verb":"deleteField","key":"cHJpY2Vz","arg":"Mw==","rule":"offer","templates":"de9fdd83","attempts":0,"error":"NOPERM
      No permissions to access a key","firstFailedAt":"2026-12-27T13:32:38.505004274Z","lastFailedAt":"2026-12-27T13:32:38.505004274Z"}'
    contentType: application/json
    correlationID: GWB6WR5UIJSXDYTQZADKJNAXEL
  - body: '{"v":1,"verb":"deleteTagged","key":"dGFnOjM=","arg":"MCBwYWdlOio=","rule":"offer","templates":"de9fdd83","attempts":0,"error":"NOPERM
      No permissions to access a key","firstFailedAt":"2026-12-27T13:32:38.520391785Z","lastFailedAt":"2026-12-27T13:32:38.520391785Z"}'
    contentType: application/json
    correlationID: GWB6WR5UIJSXDYTQZADKJNAXEL
  - body: '{"v":1,"verb":"raiseCounter","key":"Z2VuZXJhdGlvbjoz","rule":"offer","templates":"de9fdd83","attempts":0,"error":"NOPERM
      No permissions to access a key","firstFailedAt":"2026-12-27T13:32:38.53218889Z","lastFailedAt":"2026-12-27T13:32:38.53218889Z"}'
    contentType: application/json
    correlationID: GWB6WR5UIJSXDYTQZADKJNAXEL
  - body: '{"v":1,"verb":"publish","key":"b2ZmZXJz","arg":"Mw==","rule":"offer","templates":"de9fdd83","attempts":0,"error":"NOPERM
      No permissions to access a channel","firstFailedAt":"2026-12-27T13:32:38.546803517Z","lastFailedAt":"2026-12-27T13:32:38.546803517Z"}'
    contentType: application/json
    correlationID: GWB6WR5UIJSXDYTQZADKJNAXEL
  - body: '{"v":1,"verb":"deleteLeased","key":"b3JkZXI6Mw==","rule":"order","templates":"779f0a2c","attempts":0,"error":"NOPERM
      No permissions to access a key","firstFailedAt":"2026-12-27T13:32:38.562132776Z","lastFailedAt":"2026-12-27T13:32:38.562132776Z"}'
    contentType: application/json
    correlationID: GWB6WR5UIJSXDYTQZADKJNAXEL
  witnesses:
  - unstale.shop.shop.ready.witness-GWB6WR5UIJSXDYTQZADKJNAXEL
unstale.shop.shop.wait-16s:
  arguments:
    x-dead-letter-exchange: ""
    x-dead-letter-routing-key: unstale.shop.shop.ready
    x-dead-letter-strategy: at-least-once
    x-delivery-limit: 2147483647
    x-overflow: reject-publish
    x-queue-type: quorum
  messages:
  - body: '{"v":1,"verb":"deleteLeased","key":"cHJvZHVjdDoy","rule":"product","templates":"79f1a3ac","attempts":1,"error":"NOPERM
      No permissions to access a key","firstFailedAt":"2026-12-27T13:32:37.47865106Z","lastFailedAt":"2026-12-27T13:32:37.496454153Z"}'
    contentType: application/json
    correlationID: GWB6WR5UIJSXDYTQZADKJNAXEL
    expiration: "9555"
  - body: '{"v":1,"verb":"deleteLeased","key":"dGVhc2VyOjI=","rule":"offer","templates":"de9fdd83","attempts":1,"error":"NOPERM
      No permissions to access a key","firstFailedAt":"2026-12-27T13:32:37.499323513Z","lastFailedAt":"2026-12-27T13:32:37.51432639Z"}'
    contentType: application/json
    correlationID: GWB6WR5UIJSXDYTQZADKJNAXEL
    expiration: "7878"
  - body: '{"v":1,"verb":"deleteField","key":"cHJpY2Vz","arg":"Mg==","rule":"offer","templates":"de9fdd83","attempts":1,"error":"NOPERM
      No permissions to access a key","firstFailedAt":"2026-12-27T13:32:37.499356422Z","lastFailedAt":"2026-12-27T13:32:37.5143267Z"}'
    contentType: application/json
    correlationID: GWB6WR5UIJSXDYTQZADKJNAXEL
    expiration: "9281"
  - body: '{"v":1,"verb":"deleteTagged","key":"dGFnOjI=","arg":"MCBwYWdlOio=","rule":"offer","templates":"de9fdd83","attempts":1,"error":"NOPERM
      No permissions to access a key","firstFailedAt":"2026-12-27T13:32:37.519717591Z","lastFailedAt":"2026-12-27T13:32:37.530128258Z"}'
    contentType: application/json
    correlationID: GWB6WR5UIJSXDYTQZADKJNAXEL
    expiration: "8653"
  - body: '{"v":1,"verb":"raiseCounter","key":"Z2VuZXJhdGlvbjoy","rule":"offer","templates":"de9fdd83","attempts":1,"error":"NOPERM
      No permissions to access a key","firstFailedAt":"2026-12-27T13:32:37.539545023Z","lastFailedAt":"2026-12-27T13:32:37.548588401Z"}'
    contentType: application/json
    correlationID: GWB6WR5UIJSXDYTQZADKJNAXEL
    expiration: "9310"
  - body: '{"v":1,"verb":"publish","key":"b2ZmZXJz","arg":"Mg==","rule":"offer","templates":"de9fdd83","attempts":1,"error":"NOPERM
      No permissions to access a channel","firstFailedAt":"2026-12-27T13:32:37.55246322Z","lastFailedAt":"2026-12-27T13:32:37.568892534Z"}'
    contentType: application/json
    correlationID: GWB6WR5UIJSXDYTQZADKJNAXEL
    expiration: "7912"
  - body: '{"v":1,"verb":"deleteLeased","key":"b3JkZXI6Mg==","rule":"order","templates":"779f0a2c","attempts":1,"error":"NOPERM
      No permissions to access a key","firstFailedAt":"2026-12-27T13:32:37.574238538Z","lastFailedAt":"2026-12-27T13:32:37.586270203Z"}'
    contentType: application/json
    correlationID: GWB6WR5UIJSXDYTQZADKJNAXEL
    expiration: "8841"
  witnesses:
  - unstale.shop.shop.wait-16s.witness-GWB6WR5UIJSXDYTQZADKJNAXEL
unstale.shop.shop.wait-1m0s:
  arguments:
    x-dead-letter-exchange: ""
    x-dead-letter-routing-key: unstale.shop.shop.ready
    x-dead-letter-strategy: at-least-once
    x-delivery-limit: 2147483647
    x-overflow: reject-publish
    x-queue-type: quorum
  witnesses:
  - unstale.shop.shop.wait-1m0s.witness-GWB6WR5UIJSXDYTQZADKJNAXEL
unstale.shop.shop.wait-4m0s:
  arguments:
    x-dead-letter-exchange: ""
    x-dead-letter-routing-key: unstale.shop.shop.ready
    x-dead-letter-strategy: at-least-once
    x-delivery-limit: 2147483647
    x-overflow: reject-publish
    x-queue-type: quorum
  witnesses:
  - unstale.shop.shop.wait-4m0s.witness-GWB6WR5UIJSXDYTQZADKJNAXEL
unstale.shop.shop.wait-16m0s:
  arguments:
    x-dead-letter-exchange: ""
    x-dead-letter-routing-key: unstale.shop.shop.ready
    x-dead-letter-strategy: at-least-once
    x-delivery-limit: 2147483647
    x-overflow: reject-publish
    x-queue-type: quorum
  witnesses:
  - unstale.shop.shop.wait-16m0s.witness-GWB6WR5UIJSXDYTQZADKJNAXEL
unstale.shop.shop.wait-1h0m0s:
  arguments:
    x-dead-letter-exchange: ""
    x-dead-letter-routing-key: unstale.shop.shop.ready
    x-dead-letter-strategy: at-least-once
    x-delivery-limit: 2147483647
    x-overflow: reject-publish
    x-queue-type: quorum
  witnesses:
  - unstale.shop.shop.wait-1h0m0s.witness-GWB6WR5UIJSXDYTQZADKJNAXEL
unstale.shop.shop.wait-1s:
  arguments:
    x-dead-letter-exchange: ""
    x-dead-letter-routing-key: unstale.shop.shop.ready
    x-dead-letter-strategy: at-least-once
    x-delivery-limit: 2147483647
    x-overflow: reject-publish
    x-queue-type: quorum
  witnesses:
  - unstale.shop.shop.wait-1s.witness-GWB6WR5UIJSXDYTQZADKJNAXEL
unstale.shop.shop.wait-4s:
  arguments:
    x-dead-letter-exchange: ""
    x-dead-letter-routing-key: unstale.shop.shop.ready
    x-dead-letter-strategy: at-least-once
    x-delivery-limit: 2147483647
    x-overflow: reject-publish
    x-queue-type: quorum
  witnesses:
  - unstale.shop.shop.wait-4s.witness-GWB6WR5UIJSXDYTQZADKJNAXEL
unstale.shop.shop.wait-250ms:
  arguments:
    x-dead-letter-exchange: ""
    x-dead-letter-routing-key: unstale.shop.shop.ready
    x-dead-letter-strategy: at-least-once
    x-delivery-limit: 2147483647
    x-overflow: reject-publish
    x-queue-type: quorum
  witnesses:
  - unstale.shop.shop.wait-250ms.witness-GWB6WR5UIJSXDYTQZADKJNAXEL
