unstale:{shop.shop}:checkpoint:
  hash:
    catalog: '{"version":1,"coverage":"ec6aa633c8723435","layouts":[{"tables":[{"database":"shop","name":"account"}],"columns":[{"name":"id","type":"int","notNull":true}],"primaryKey":["id"],"charset":"utf8mb4","watched":true},{"tables":[{"database":"shop","name":"brand"}],"columns":[{"name":"id","type":"int","notNull":true}],"primaryKey":["id"],"charset":"utf8mb4"},{"tables":[{"database":"shop","name":"coupon"}],"columns":[{"name":"id","type":"date","notNull":true}],"primaryKey":["id"],"charset":"utf8mb4","watched":true},{"tables":[{"database":"shop","name":"member"}],"columns":[{"name":"name","type":"varchar","length":20,"charset":"utf8mb4","notNull":true}],"primaryKey":["name"],"charset":"utf8mb4","watched":true},{"tables":[{"database":"shop","name":"offer"},{"database":"shop","name":"order_0"},{"database":"shop","name":"order_1"}],"columns":[{"name":"id","type":"int","notNull":true},{"name":"version","type":"int","notNull":true}],"primaryKey":["id"],"charset":"utf8mb4","watched":true},{"tables":[{"database":"shop","name":"product"}],"columns":[{"name":"id","type":"int","unsigned":true,"notNull":true,"autoIncrement":true},{"name":"brand_id","type":"int"},{"name":"sku","type":"char","length":8,"charset":"latin1"},{"name":"shelf","type":"int","unsigned":true,"zerofill":5},{"name":"price","type":"decimal","length":8,"scale":2},{"name":"doubled","type":"decimal","length":9,"scale":2,"generated":true,"virtual":true},{"name":"state","type":"enum","charset":"utf8mb4","labels":["draft","live"],"notNull":true},{"name":"version","type":"int","notNull":true}],"primaryKey":["id"],"foreignKeys":[{"name":"of_brand","columns":["brand_id"],"parent":{"database":"shop","name":"brand"},"parentColumns":["id"],"onDelete":"CASCADE","onUpdate":"SET NULL"}],"charset":"utf8mb4","watched":true},{"tables":[{"database":"shop","name":"stock"}],"columns":[{"name":"sku","type":"varchar","length":20,"charset":"utf8mb4","notNull":true},{"name":"amount","type":"int"}],"primaryKey":["sku"],"charset":"utf8mb4","watched":true}],"charsets":{"shop":"utf8mb4"},"relays":[{"name":{"database":"shop","name":"live_offer"},"to":{"tables":[{"database":"shop","name":"offer"}],"deletes":true,"assigns":["*"]}},{"name":{"database":"shop","name":"account"},"to":{"tables":[{"database":"shop","name":"offer"},{"database":"shop","name":"member"}],"routines":[{"database":"shop","name":"recount"}],"deletes":true,"assigns":["version"]},"partial":true}]}'
    catalogDigest: 1868b95c056a4143
    count:ET3MDQN7RA5TTKVO5VNWKXH25W: "10"
    count:RMB3BZK5IJB4RLREQS4ZEY3BQ6: "293"
    lineage: bf458613f8f4eeeee91185c4e6ac411d7a4254fc
    progress: '{"format":1,"position":{"server":"b0adb7c7-01f9-11f2-86da-02fc00000001","file":"binlog.000001","offset":4874,"gtids":"b0adb7c7-01f9-11f2-86da-02fc00000001:1-17","time":1798378270309,"anchor":{"offset":4843,"sum":914673365}},"rules":"8549361ccd260d9c","account":"b77592264ce31dd7","sweeps":{"jobs":{"coupon":{"serial":1,"cause":"ALTER TABLE dropped, renamed or rewrote column id of shop.coupon","startedAt":"2026-12-27T13:30:52.137345964Z"},"item":{"serial":1,"cause":"shop.item was dropped","startedAt":"2026-12-27T13:30:52.067722381Z"},"member":{"serial":1,"cause":"a sweep was asked for by annotation","startedAt":"2026-12-27T13:30:43.253865681Z","finished":true,"deleted":1,"ambiguous":1},"offer/prefixes":{"serial":3,"cause":"changed rows have prefixes to delete","startedAt":"2026-12-27T13:30:58.442934169Z","prefixes":{"b2ZmZXI6MTp2aWV3Og==":1,"b2ZmZXI6Mjp2aWV3Og==":2,"b2ZmZXI6Mzp2aWV3Og==":3}},"stock":{"serial":1,"cause":"a sweep was asked for by annotation","startedAt":"2026-12-27T13:30:52.00517716Z","deleted":1}},"misses":{"account":{"cause":"TRUNCATE ran on shop.account; the rule''s sweep is disabled","since":"2026-12-27T13:30:52.159087902Z"},"member":{"cause":"a sweep was asked for by annotation; the sweep left 1 keys that may be somebody else''s: if they are the rule''s, set its sweep.ownsPattern and ask for a sweep, and if not, list them in target.redis.protect","since":"2026-12-27T13:30:51.168582419Z"}},"pass":{"serials":{"coupon":1,"item":1,"stock":1},"placement":"8bff9c9b6de35535","cursors":{"127.0.0.1:20193":{"lineage":"bf458613f8f4eeeee91185c4e6ac411d7a4254fc","next":12386},"127.0.0.1:20193 leases":{"lineage":"bf458613f8f4eeeee91185c4e6ac411d7a4254fc","done":true}},"scanned":25500,"ambiguous":{"stock":5506}},"rules":["product","offer","order","item","coupon","account","member","stock"],"former":[{"database":"shop","name":"coupon","columns":[{"name":"id","type":"int"}],"primaryKey":[0]},{"database":"shop","name":"item","columns":[{"name":"id","type":"int"}],"primaryKey":[0]}]},"warmUps":{"member":{"cause":"the first start","startedAt":"2026-12-27T06:30:34.201329378-07:00","finished":true,"rows":1,"stored":1},"stock":{"cause":"the first start","startedAt":"2026-12-27T06:30:34.20133016-07:00","place":{"table":"stock","after":["YQ=="]},"rows":1,"stored":1}},"requests":{"unstale.dev/acknowledge-misses":"1","unstale.dev/sweep":"2"},"copies":{"product":{"now":2,"most":3}},"queueMark":"ZVJFRC2STG7FDZ4KPVJK3JH2HO:19"}'
    slots: '[[0,16383]]'
unstale:{shop.shop}:failed-deletes:
  stream:
    groups:
      workers: 1798378258768-0
    messages:
      - id: 1798378270533-0
        fields:
          - v
          - "1"
          - key
          - order:4
      - id: 1798378270535-0
        fields:
          - v
          - "1"
          - key
          - order:abc
unstale:{shop.shop}:filter:v1:product:
  string: !!binary |
    AAs5/F+k9ssAAAAAAAAAqgAAAaK3ssISACAEAAAAABAAQHAARAECBIEQAFABBAAABIAQAE
    ABIgQQAAgADAACAAEAAIQAiABBAAQ=
unstale:{shop.shop}:retry:dead:
  hash:
    2ed5dac85f56bb27d309fb300221ca3a: '{"v":1,"verb":"deleteLeased","key":"cHJvZHVjdDox","rule":"product","templates":"79f1a3ac","attempts":2,"error":"NOPERM No permissions to access a key","firstFailedAt":"2026-12-27T13:30:58.500779681Z","lastFailedAt":"2026-12-27T13:31:06.252494509Z"}'
    7abfcb6b2e223392ba8b71f64c141f71: '{"v":1,"verb":"deleteLeased","key":"b3JkZXI6MQ==","rule":"order","templates":"779f0a2c","attempts":2,"error":"NOPERM No permissions to access a key","firstFailedAt":"2026-12-27T13:30:58.546808217Z","lastFailedAt":"2026-12-27T13:31:07.261729335Z"}'
    28b3df0b9e65737ce6685c4dc5ab6eca: '{"v":1,"verb":"deleteLeased","key":"dGVhc2VyOjE=","rule":"offer","templates":"de9fdd83","attempts":2,"error":"NOPERM No permissions to access a key","firstFailedAt":"2026-12-27T13:30:58.509716921Z","lastFailedAt":"2026-12-27T13:31:06.55362452Z"}'
    70c0ba3598f734df689d6852d679e66d: '{"v":1,"published":true,"unreadable":"WyJ2IiAiOTkiICJrZXkiICJvcmRlcjoxIl0=","attempts":0,"error":"the message has a version that this unstale does not know; publish it with v set to 1","firstFailedAt":"2026-12-27T13:30:58.76906511Z","lastFailedAt":"2026-12-27T13:30:58.772032847Z"}'
    461a645643b5400a58e7ace7ebe83937: '{"v":1,"verb":"publish","key":"b2ZmZXJz","arg":"MQ==","rule":"offer","templates":"de9fdd83","attempts":2,"error":"NOPERM No permissions to access a channel","firstFailedAt":"2026-12-27T13:30:58.535767319Z","lastFailedAt":"2026-12-27T13:31:08.368048347Z"}'
    674ed8d24729266b4c2744307000ac42: '{"v":1,"verb":"deleteTagged","key":"dGFnOjE=","arg":"MCBwYWdlOio=","rule":"offer","templates":"de9fdd83","attempts":2,"error":"NOPERM No permissions to access a key","firstFailedAt":"2026-12-27T13:30:58.520720643Z","lastFailedAt":"2026-12-27T13:31:08.46908063Z"}'
    493547443fd9145195f6e503fba9da82: '{"v":1,"verb":"delete","key":"bm9ib2R5J3M6/w==","published":true,"attempts":0,"error":"no rule could produce this key; correct the application or add a rule","firstFailedAt":"2026-12-27T13:30:58.76904506Z","lastFailedAt":"2026-12-27T13:30:58.772027969Z"}'
    a10adfcf0020454e7621c6486eaefb9e: '{"v":1,"verb":"raiseCounter","key":"Z2VuZXJhdGlvbjox","rule":"offer","templates":"de9fdd83","attempts":2,"error":"NOPERM No permissions to access a key","firstFailedAt":"2026-12-27T13:30:58.528993832Z","lastFailedAt":"2026-12-27T13:31:06.322609675Z"}'
    anchor: ""
    e07eee916166bd6db5105a398ed6bcb6: '{"v":1,"verb":"deleteField","key":"cHJpY2Vz","arg":"MQ==","rule":"offer","templates":"de9fdd83","attempts":2,"error":"NOPERM No permissions to access a key","firstFailedAt":"2026-12-27T13:30:58.509756109Z","lastFailedAt":"2026-12-27T13:31:07.563563273Z"}'
unstale:{shop.shop}:retry:live:
  hash:
    2b50a2a2dd6fd1a7dd64c484294db141: "0"
    3ceb5563194917e7cb77911a6b1abfb4: "0"
    8d437d7900c9e8a00b6f1975f58a3084: "0"
    69c4aa651b6153dc9ae07dc8c318925d: "0"
    99fa8ed2fceb5b2668a72f75a46e36f7: "0"
    0906cb556bf90b4546dc916746e9cd05: "0"
    4387c7cc2f4175a560c1356c4cb1b714: "0"
    anchor: ""
    c1f541b2197584718e99a756a81bb778: "0"
    caa8c0a279f6b128c19becdda482436c: "0"
    d7cac3b0907a1bdd4090f19cc6fddff4: "0"
    d7cc5ab43edb17cdef855e69aae9b58c: "0"
    ebb398a96a48acf54cd53b42c48440b6: "0"
    ef2ace73708762069c7e8a0f36b23933: "0"
    f7d6c19c46dd3477ad56fbc30c29e1c9: "0"
unstale:{shop.shop}:retry:ready:
  stream:
    groups:
      workers: 1798378269318-0
    messages:
      - id: 1798378270303-0
        fields:
          - id
          - 2b50a2a2dd6fd1a7dd64c484294db141
          - entry
          - '{"v":1,"verb":"deleteLeased","key":"cHJvZHVjdDoz","rule":"product","templates":"79f1a3ac","attempts":0,"error":"NOPERM No permissions to access a key","firstFailedAt":"2026-12-27T13:31:10.303461374Z","lastFailedAt":"2026-12-27T13:31:10.303461374Z"}'
      - id: 1798378270308-0
        fields:
          - id
          - 3ceb5563194917e7cb77911a6b1abfb4
          - entry
          - '{"v":1,"verb":"deleteLeased","key":"dGVhc2VyOjM=","rule":"offer","templates":"de9fdd83","attempts":0,"error":"NOPERM No permissions to access a key","firstFailedAt":"2026-12-27T13:31:10.308616853Z","lastFailedAt":"2026-12-27T13:31:10.308616853Z"}'
      - id: 1798378270308-1
        fields:
          - id
          - f7d6c19c46dd3477ad56fbc30c29e1c9
          - entry
          - '{"v":1,"verb":"deleteField","key":"cHJpY2Vz","arg":"Mw==","rule":"offer","templates":"de9fdd83","attempts":0,"error":"NOPERM No permissions to access a key","firstFailedAt":"2026-12-27T13:31:10.308647278Z","lastFailedAt":"2026-12-27T13:31:10.308647278Z"}'
      - id: 1798378270310-0
        fields:
          - id
          - 99fa8ed2fceb5b2668a72f75a46e36f7
          - entry
          - '{"v":1,"verb":"deleteTagged","key":"dGFnOjM=","arg":"MCBwYWdlOio=","rule":"offer","templates":"de9fdd83","attempts":0,"error":"NOPERM No permissions to access a key","firstFailedAt":"2026-12-27T13:31:10.310153976Z","lastFailedAt":"2026-12-27T13:31:10.310153976Z"}'
      - id: 1798378270310-1
        fields:
          - id
          - 4387c7cc2f4175a560c1356c4cb1b714
          - entry
          - '{"v":1,"verb":"raiseCounter","key":"Z2VuZXJhdGlvbjoz","rule":"offer","templates":"de9fdd83","attempts":0,"error":"NOPERM No permissions to access a key","firstFailedAt":"2026-12-27T13:31:10.310926808Z","lastFailedAt":"2026-12-27T13:31:10.310926808Z"}'
      - id: 1798378270312-0
        fields:
          - id
          - c1f541b2197584718e99a756a81bb778
          - entry
          - '{"v":1,"verb":"publish","key":"b2ZmZXJz","arg":"Mw==","rule":"offer","templates":"de9fdd83","attempts":0,"error":"NOPERM No permissions to access a channel","firstFailedAt":"2026-12-27T13:31:10.311941982Z","lastFailedAt":"2026-12-27T13:31:10.311941982Z"}'
      - id: 1798378270312-1
        fields:
          - id
          - ebb398a96a48acf54cd53b42c48440b6
          - entry
          - '{"v":1,"verb":"deleteLeased","key":"b3JkZXI6Mw==","rule":"order","templates":"779f0a2c","attempts":0,"error":"NOPERM No permissions to access a key","firstFailedAt":"2026-12-27T13:31:10.312509529Z","lastFailedAt":"2026-12-27T13:31:10.312509529Z"}'
unstale:{shop.shop}:retry:waiting:
  sorted:
    ? 8d437d7900c9e8a00b6f1975f58a3084{"v":1,"verb":"deleteLeased","key":"dGVhc2VyOjI=","rule":"offer","templates":"de9fdd83","attempts":1,"error":"NOPERM No permissions to access a key","firstFailedAt":"2026-12-27T13:31:09.309943568Z","lastFailedAt":"2026-12-27T13:31:09.314254864Z"}
    : 1.798378278399e+12
    ? 69c4aa651b6153dc9ae07dc8c318925d{"v":1,"verb":"deleteLeased","key":"b3JkZXI6Mg==","rule":"order","templates":"779f0a2c","attempts":1,"error":"NOPERM No permissions to access a key","firstFailedAt":"2026-12-27T13:31:09.318816332Z","lastFailedAt":"2026-12-27T13:31:09.323303855Z"}
    : 1.798378278831e+12
    ? 0906cb556bf90b4546dc916746e9cd05{"v":1,"verb":"deleteField","key":"cHJpY2Vz","arg":"Mg==","rule":"offer","templates":"de9fdd83","attempts":1,"error":"NOPERM No permissions to access a key","firstFailedAt":"2026-12-27T13:31:09.310002907Z","lastFailedAt":"2026-12-27T13:31:09.314255304Z"}
    : 1.798378278935e+12
    anchor: .inf
    ? caa8c0a279f6b128c19becdda482436c{"v":1,"verb":"raiseCounter","key":"Z2VuZXJhdGlvbjoy","rule":"offer","templates":"de9fdd83","attempts":1,"error":"NOPERM No permissions to access a key","firstFailedAt":"2026-12-27T13:31:09.316229404Z","lastFailedAt":"2026-12-27T13:31:09.321491071Z"}
    : 1.798378278191e+12
    ? d7cac3b0907a1bdd4090f19cc6fddff4{"v":1,"verb":"deleteTagged","key":"dGFnOjI=","arg":"MCBwYWdlOio=","rule":"offer","templates":"de9fdd83","attempts":1,"error":"NOPERM No permissions to access a key","firstFailedAt":"2026-12-27T13:31:09.314165505Z","lastFailedAt":"2026-12-27T13:31:09.321490651Z"}
    : 1.798378277319e+12
    ? d7cc5ab43edb17cdef855e69aae9b58c{"v":1,"verb":"publish","key":"b2ZmZXJz","arg":"Mg==","rule":"offer","templates":"de9fdd83","attempts":1,"error":"NOPERM No permissions to access a channel","firstFailedAt":"2026-12-27T13:31:09.317554089Z","lastFailedAt":"2026-12-27T13:31:09.323304306Z"}
    : 1.798378277224e+12
    ? ef2ace73708762069c7e8a0f36b23933{"v":1,"verb":"deleteLeased","key":"cHJvZHVjdDoy","rule":"product","templates":"79f1a3ac","attempts":1,"error":"NOPERM No permissions to access a key","firstFailedAt":"2026-12-27T13:31:09.295676619Z","lastFailedAt":"2026-12-27T13:31:09.307023884Z"}
    : 1.798378278403e+12
unstale:{shop.shop}:retry:writers:
  sorted:
    SYRSFMHTAUKG4EDXWN575RDZ7L: 1
    ZVJFRC2STG7FDZ4KPVJK3JH2HO: 19
    anchor: 0
unstale:{shop.shop}:settings:
  string: '{"format":1,"ttl":{"baseMillis":360000000,"jitterPercent":1},"rules":{"account":{"leases":true},"coupon":{"leases":true},"item":{"leases":true},"member":{"leases":true},"offer":{"leases":true},"order":{"leases":true},"product":{"leases":true,"copies":2,"filter":true},"stock":{"leases":true}}}'
unstale:{write-behind:carts}:v1:entries:
  hash:
    cart:ann: 1798378270563434:{"jam":2}
    cart:bob: 1798378270563537:{"tea":3}
unstale:{write-behind:carts}:v1:order:
  sorted:
    cart:ann: 1.798378270563434e+15
    cart:bob: 1.798378270563128e+15
unstale:{write-behind:carts}:v1:sequence:
  string: "1798378270563537"
unstale:copy:1:{12086}:product:4:
  string: cached
unstale:copy:2:{28438}:product:4:
  string: cached
