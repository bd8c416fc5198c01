package io.ullage.agent.guard;

import io.ullage.agent.threads.DutyCycle;
import io.ullage.agent.threads.ThreadedRuntime;
import io.ullage.core.journal.BackendKind;
import io.ullage.core.memory.CacheUse;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.backend.MemorySources;
import io.ullage.linux.backend.ServiceCacheScanner;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.cgroup.MemoryStatFlusher;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.agrona.CloseHelper;

/** The guard's slower looks at memory, cgroup by cgroup. Each has a thread of its own, so that no tick waits for it. */
final class MemoryStatMonitor implements AutoCloseable {
    private static final long SCAN_NS = TimeUnit.SECONDS.toNanos(2);
    private static final long LONGEST_SCAN_NS = TimeUnit.SECONDS.toNanos(10);
    private static final long IDLE_NS = TimeUnit.HOURS.toNanos(1);

    /** With many cgroups the scans and the flushes are spaced out, so as to take this part of a CPU. */
    private static final int SCAN_DUTY = 300;

    private static final int FLUSH_DUTY = 10;

    private final Backend backend;
    private final Supplier<MemorySources> sources;
    private final ServiceCacheScanner scanner;
    private final MemoryStatFlusher flusher;
    private final DutyCycle scanning;
    private final DutyCycle flushing;
    private final AtomicBoolean lags = new AtomicBoolean();
    private volatile CacheUse cacheUse = CacheUse.NONE;
    private long flushDueNs = System.nanoTime();

    MemoryStatMonitor(Backend backend, Supplier<MemorySources> sources, Consumer<Throwable> errors) {
        this.backend = backend;
        this.sources = sources;
        CgroupFiles files = CgroupFiles.of(sources.get().backend());
        scanner = new ServiceCacheScanner(backend.levels(), files);
        flusher = new MemoryStatFlusher(files);
        scanning = ThreadedRuntime.INSTANCE.dutyCycle("cache-scanner", this::scan, errors);
        flushing = ThreadedRuntime.INSTANCE.dutyCycle("stat-flusher", this::flush, errors);
    }

    void start() {
        if (sources.get().backend() != BackendKind.PROCESS) {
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
        return nowNs + Math.max(SCAN_NS, Math.min(LONGEST_SCAN_NS, SCAN_DUTY * (System.nanoTime() - nowNs)));
    }

    private long flush(long nowNs) {
        if (nowNs - flushDueNs < 0) {
            return flushDueNs;
        }
        if (lags.getAndSet(false)) {
            backend.levels().batchCgroups().forEach(cgroup -> flusher.flushBelow(cgroup.folder(Controller.MEMORY)));
            if (!sources.get().countsMachine()) {
                sources.get().tops().forEach(flusher::flushBelow);
            }
            flushDueNs = nowNs + FLUSH_DUTY * (System.nanoTime() - nowNs);
        }
        return nowNs + IDLE_NS;
    }

    @Override
    public void close() {
        CloseHelper.closeAll(scanning, flushing);
    }
}
