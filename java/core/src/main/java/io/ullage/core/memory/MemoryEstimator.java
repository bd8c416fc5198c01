package io.ullage.core.memory;

import io.ullage.core.sampling.Field;

/** Works out, from one sample after another, what the services need and what batch holds. For one thread. */
public final class MemoryEstimator {
    /**
     * The kernel's figures at one tick. Each amount is in bytes.
     *
     * @param services all that is not batch
     * @param statistics a sum of the figures that can lag, by which a fresh reading is told from an old one
     * @param mappedBytes a second lower bound on the services' mapped cache
     * @param blended whether batch's page cache is among the services', as it is without cgroups
     * @param machineSlabBytes the machine's reclaimable slab, where cgroups do not count theirs; otherwise unknown
     * @param refaultedBytes the cache that the services have read again since the last sample
     * @param millicores the services' CPU use; may be unknown
     */
    public record Sample(
            MemoryAccount services,
            MemoryAccount batch,
            long statistics,
            long mappedBytes,
            boolean blended,
            long machineSlabBytes,
            long refaultedBytes,
            long millicores,
            long elapsedNs) {}

    /** @param hotCacheBytes the services' cache that is in use, with any that they have lost */
    public record Estimate(MemoryAccount services, long hotCacheBytes, MemoryAccount batch) {}

    private final MemoryStatLag lag = new MemoryStatLag();
    private final KernelMemorySplit servicesKernel = new KernelMemorySplit();
    private final KernelMemorySplit batchKernel = new KernelMemorySplit();
    private final HotCacheEstimator hotCache = new HotCacheEstimator();
    private long activeBeforeBatch;

    public Estimate next(Sample sample, long capacityBytes, long reserveBytes) {
        MemoryAccount services = lag.next(
                withoutDentries(sample.services(), servicesKernel, sample), sample.statistics(), sample.elapsedNs());
        activeBeforeBatch = sample.blended() ? Math.min(activeBeforeBatch, services.active()) : services.active();
        long mapped = Math.max(services.mapped(), Math.min(sample.mappedBytes(), services.cache()));
        var activity = new HotCacheEstimator.Activity(
                Math.max(mapped, activeBeforeBatch),
                sample.blended() ? 0 : sample.refaultedBytes(),
                sample.millicores(),
                sample.services().usage() + sample.batch().usage() > capacityBytes - reserveBytes,
                sample.elapsedNs());
        return new Estimate(
                services,
                Math.max(hotCache.next(services, activity, reserveBytes), Math.min(sample.mappedBytes(), mapped)),
                withoutDentries(sample.batch(), batchKernel, sample));
    }

    private static MemoryAccount withoutDentries(MemoryAccount account, KernelMemorySplit split, Sample sample) {
        return sample.machineSlabBytes() == Field.UNKNOWN
                ? account
                : account.withHeld(Math.max(
                        0,
                        account.held()
                                - split.next(account.doubtful(), sample.machineSlabBytes(), sample.elapsedNs())));
    }
}
