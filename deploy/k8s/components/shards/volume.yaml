# Each shard allows a million tiles, and all of them are in the one catalog.
- op: replace
  path: /spec/volumeClaimTemplates/0/spec/resources/requests/storage
  value: 150Gi
