package io.ullage.agent.guard;

import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.sampling.Meter;
import io.ullage.linux.sampling.SampleFiles;
import io.ullage.linux.sampling.Sampler;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The descriptors of the sensors that share a thread. One native call a tick reads them all. */
public final class GuardSampler implements AutoCloseable {
    private static final int DESCRIPTORS = 512;

    private final Sampler sampler = new Sampler(Math.min(DESCRIPTORS, Procfs.descriptorLimit() / 4));
    private final Meter batch = new Meter(sampler);
    private final List<Consumer<Budget>> watchers = new ArrayList<>();
    private @Nullable SampleFiles batchSources;
    private @Nullable Long sweptNs;
    private boolean skipsExpensive;

    public Sampler sampler() {
        return sampler;
    }

    /** Returns the meter of all batch work together. */
    public Meter batch() {
        return batch;
    }

    /** Has a sensor say before each sweep which files it wants. */
    public void beforeSweep(Consumer<Budget> watcher) {
        watchers.add(watcher);
    }

    /** Says whether the next sweep may leave out the files that are expensive to read. */
    public void skipExpensive(boolean skip) {
        skipsExpensive = skip;
    }

    /** Sweeps, unless another sensor has done so in this tick. */
    public void sweep(Tick tick) {
        if (sweptNs == null || sweptNs != tick.nowNs()) {
            if (!tick.budget().sources().batch().equals(batchSources)) {
                batchSources = tick.budget().sources().batch();
                batch.watch(batchSources);
            }
            watchers.forEach(watcher -> watcher.accept(tick.budget()));
            sampler.sweep(!skipsExpensive);
            sweptNs = tick.nowNs();
        }
    }

    @Override
    public void close() {
        sampler.close();
    }
}
