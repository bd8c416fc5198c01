package io.ullage.agent.guard.memory;

import io.ullage.agent.guard.GuardContext;
import io.ullage.agent.threads.AgentRuntime;
import io.ullage.agent.threads.DutyCycle;
import io.ullage.core.journal.BackendKind;
import io.ullage.core.memory.CacheUse;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.cgroup.MemoryStatFlusher;
import io.ullage.linux.host.MemorySources;
import io.ullage.linux.host.ServiceCacheScanner;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.agrona.CloseHelper;

/** The guard's slower looks at memory, cgroup by cgroup. Each has a thread of its own, so that no tick waits for it. */
final class MemoryStatMonitor implements AutoCloseable {
    private static final long SCAN_NS = TimeUnit.SECONDS.toNanos(2);
    private static final long LONGEST_SCAN_NS = TimeUnit.SECONDS.toNanos(10);
    /** The first flush comes at once. Between later ones the usage and the machine's figures tell of growth. */
    private static final long FLUSH_NS = TimeUnit.MILLISECONDS.toNanos(50);

    private static final long IDLE_NS = TimeUnit.HOURS.toNanos(1);

    /** With many cgroups the scans and the flushes are spaced out, so as to take this part of a CPU. */
    private static final int SCAN_DUTY = 300;

    private static final int FLUSH_DUTY = 10;

    private final AgentRuntime runtime;
    private final Backend backend;
    private final Supplier<MemorySources> sources;
    private final ServiceCacheScanner scanner;
    private final MemoryStatFlusher flusher;
    private final DutyCycle scanning;
    private final DutyCycle flushing;
    private final AtomicBoolean lags = new AtomicBoolean();
    private volatile CacheUse cacheUse = CacheUse.NONE;
    private long flushDueNs;

    MemoryStatMonitor(GuardContext context, Backend backend, Supplier<MemorySources> sources) {
        runtime = context.runtime();
        flushDueNs = runtime.nowNs();
        this.backend = backend;
        this.sources = sources;
        CgroupFiles files = CgroupFiles.of(backend.kind());
        scanner = new ServiceCacheScanner(backend.levels(), files);
        flusher = new MemoryStatFlusher(files);
        scanning = runtime.dutyCycle("cache-scanner", this::scan, context.failures()::addFailure);
        flushing = runtime.dutyCycle("stat-flusher", this::flush, context.failures()::addFailure);
    }

    void start() {
        if (backend.kind() != BackendKind.PROCESS) {
            scanning.start();
            flushing.start();
        }
    }

    CacheUse cacheUse() {
        return cacheUse;
    }

    /** Says that a memory.stat is falling behind its usage. */
    void onLag() {
        lags.set(true);
        flushing.wake();
    }

    private long scan(long nowNs) {
        cacheUse = scanner.scan(sources.get().tops(), nowNs);
        return nowNs + Math.max(SCAN_NS, Math.min(LONGEST_SCAN_NS, SCAN_DUTY * (runtime.nowNs() - nowNs)));
    }

    private long flush(long nowNs) {
        if (nowNs - flushDueNs < 0) {
            return flushDueNs;
        }
        if (lags.getAndSet(false)) {
            backend.levels().batchCgroups().forEach(cgroup -> flusher.flushBelow(cgroup.directory(Controller.MEMORY)));
            if (!sources.get().countsMachine()) {
                sources.get().tops().forEach(flusher::flushBelow);
            }
            flushDueNs = nowNs + Math.max(FLUSH_NS, FLUSH_DUTY * (runtime.nowNs() - nowNs));
        }
        return nowNs + IDLE_NS;
    }

    @Override
    public void close() {
        CloseHelper.closeAll(scanning, flushing);
    }
}
