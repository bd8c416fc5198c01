package io.ullage.linux.backend;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assumptions.assumeThat;

import io.ullage.core.workload.ProcessId;
import io.ullage.linux.kernel.Polling;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.ProcessStat;
import io.ullage.linux.process.Signal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class KernelWorkloadWatcherTest {
    private final Semaphore signals = new Semaphore(0);
    private final KernelWorkloadWatcher watcher = new KernelWorkloadWatcher(1, signals::release);

    @AfterEach
    void close() {
        watcher.close();
    }

    private void awaitSignal() throws InterruptedException {
        assertThat(signals.tryAcquire(30, TimeUnit.SECONDS)).isTrue();
    }

    @Test
    void signalsAnExitThatNobodyHasReaped() throws Exception {
        Process parent = new ProcessBuilder("sh", "-c", "sleep 60 & echo $!; exec sleep 60").start();
        try {
            ProcessId child = ProcessStat.of(
                            Integer.parseInt(parent.inputReader().readLine()))
                    .orElseThrow()
                    .id();
            Polling.until(
                    Duration.ofSeconds(30),
                    () -> ProcessStat.of((int) parent.pid())
                            .orElseThrow()
                            .name()
                            .equals("sleep"));
            assertThat(watcher.watch(new ProcessId(child.pid(), child.startTicks() - 1)))
                    .as("an earlier process with that pid")
                    .isEmpty();
            Optional<WorkloadWatcher.Watch> watch = watcher.watch(child);
            assertThat(watcher.watch(child)).as("beyond its descriptors").isEmpty();
            boolean early = watch.isPresent() && watch.get().hasFired();
            Signal.KILL.send(child);
            assumeThat(watch).as("pidfds need Linux 5.3").isPresent();

            awaitSignal();
            assertThat(List.of(early, watch.get().hasFired())).containsExactly(false, true);
            assertThat(Procfs.of(child.pid())).exists();
            assertThat(watcher.watch(child)).isEmpty();
        } finally {
            parent.destroyForcibly();
        }
    }

    @Test
    void signalsEachArrivalInADirectory(@TempDir Path directory) throws Exception {
        assertThat(watcher.watchArrivals(directory.resolve("absent"))).isFalse();
        assertThat(watcher.watchArrivals(directory)).isTrue();
        for (String unit : List.of("first", "second")) {
            Files.createDirectory(directory.resolve(unit));
            awaitSignal();
        }
    }
}
