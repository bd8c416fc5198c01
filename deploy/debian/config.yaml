# Ullage needs no settings. /usr/share/doc/ullage/configuration.md has them all; 'systemctl reload ullage' applies them.
# The options of 'ullage serve', such as --observe, go in /etc/default/ullage, as ULLAGE_OPTIONS.

## Memory that is never lent, for a service whose page cache matters.
#protect:
#  postgresql.service: {memory: 1Gi}

## The group whose members may use 'ullage batch' without root.
#access:
#  batchGroup: batch

## A fixed cap on batch, for the disks behind a path.
#disk:
#  caps:
#    /var: {bytesPerSecond: 200Mi, iops: 2000}

## Log who would be evicted for load, and evict nobody.
#eviction:
#  load: {mode: dry-run}
