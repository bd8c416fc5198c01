package io.ullage.core.memory;

import io.ullage.core.sampling.Field;

/** Works out, from one sample after another, what the services need and what batch holds. For one thread. */
public final class MemoryEstimator {
    /**
     * The kernel's figures at one tick. Each amount is in bytes.
     *
     * @param services all that is not batch
     * @param statistics that of the cgroup or machine from which the services' figures come
     * @param blended whether batch's page cache is among the services', as it is without cgroups
     * @param machineSlabBytes the machine's reclaimable slab, where cgroups do not count theirs; otherwise unknown
     * @param refaultedBytes the cache that the services have read again since the last sample
     * @param millicores the services' CPU use; may be unknown
     */
    public record Sample(
            MemoryAccount services,
            MemoryAccount batch,
            MemoryAccount machine,
            long statistics,
            CacheUse cacheUse,
            boolean blended,
            long machineSlabBytes,
            long refaultedBytes,
            long millicores,
            long elapsedNs) {}

    /** @param hotCacheBytes the services' cache that is in use, with any that they have lost */
    public record Estimate(MemoryAccount services, long hotCacheBytes, MemoryAccount batch) {}

    private final MemoryStatLag servicesLag = new MemoryStatLag();
    private final MemoryStatLag batchLag = new MemoryStatLag();
    private final KernelMemorySplit servicesKernel = new KernelMemorySplit();
    private final KernelMemorySplit batchKernel = new KernelMemorySplit();
    private final HotCacheEstimator hotCache = new HotCacheEstimator();
    private long activeBeforeBatch;

    public Estimate next(Sample sample, long capacityBytes, long reserveBytes) {
        MemoryAccount machine = sample.machine();
        long elapsedNs = sample.elapsedNs();
        MemoryAccount services =
                servicesLag.next(sample.services(), sample.statistics(), machine, sample.batch(), elapsedNs);
        services = withoutDentries(services, servicesKernel, sample);
        MemoryAccount batch =
                batchLag.next(sample.batch(), sample.batch().statistics(), machine, sample.services(), elapsedNs);
        batch = withoutDentries(batch, batchKernel, sample);
        activeBeforeBatch = sample.blended() ? Math.min(activeBeforeBatch, services.active()) : services.active();
        // Usage is exact, and so bounds statistics that are stale or wrong.
        long cache = Math.max(0, Math.min(services.cache(), services.usage() - services.heldAtLeast()));
        long mapped =
                Math.min(cache, Math.max(services.mapped(), sample.cacheUse().mappedBytes()));
        long read =
                Math.min(cache, Math.max(activeBeforeBatch, sample.cacheUse().readBytes()));
        var activity = new HotCacheEstimator.Activity(
                Math.max(mapped, read),
                mapped,
                cache,
                sample.blended() ? 0 : sample.refaultedBytes(),
                sample.millicores(),
                sample.services().usage() + sample.batch().usage() > capacityBytes - reserveBytes,
                sample.elapsedNs());
        return new Estimate(services, hotCache.next(activity, reserveBytes), batch);
    }

    private static MemoryAccount withoutDentries(MemoryAccount account, KernelMemorySplit split, Sample sample) {
        if (sample.machineSlabBytes() == Field.UNKNOWN) {
            return account;
        }
        long droppable = split.next(account.doubtful(), sample.machineSlabBytes(), sample.elapsedNs());
        return account.withHeld(Math.max(0, account.held() - droppable));
    }
}
