package io.ullage.bench;

import com.google.common.collect.EnumMultiset;
import com.google.common.collect.Multiset;
import io.ullage.agent.transport.AgentSocket;
import io.ullage.bench.Target.Figure;
import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.Amounts;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntSupplier;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** Whether the agent keeps its word and its size through faults. */
final class SoakBench {
    private static final int KILLS_BETWEEN_RESTORES = 10;
    private static final double KILLS_CPU_SHARE = 0.25;

    private SoakBench() {}

    /** What an agent holds when only the residents are there. */
    private record Footprint(double residentMib, int descriptors, int threads, int cgroups) {}

    /** Kills come in the first third. One agent lives through the rest, and the first quarter of that warms it up. */
    static List<Figure> soak(boolean quick) throws IOException {
        Duration length = Duration.ofSeconds(Soak.setting("SOAK_SECONDS", quick ? 0 : 1800));
        Multiset<Fault> injected = EnumMultiset.create(Fault.class);
        List<Figure> figures = new ArrayList<>();
        try (var soak = new Soak()) {
            try {
                soak.serve();
                soak.churn.addResidents(length.plusMinutes(5));
                soak.verify();
                injectUntil(soak, length.dividedBy(3), length, injected, fault -> !quick || fault.endsTheAgent());
                injectUntil(soak, length.dividedBy(2), length, injected, fault -> !fault.endsTheAgent());
                Footprint warm = footprint(soak);
                injectUntil(soak, length, length, injected, fault -> !fault.endsTheAgent());
                figures.addAll(growth(warm, footprint(soak)));
                soak.kill();
                soak.restore();
            } catch (Failure e) {
                soak.findings.mishandled("the run ended early: " + e.getMessage());
            }
            figures.add(
                    0, soak.findings.count(Target.JOBS_UNFINISHED, "of " + soak.queue.submitted() + " in the queue"));
            figures.addAll(0, soak.figures("of " + injected.size() + ": " + injected));
        }
        return figures;
    }

    /** In shuffled rounds, and at least one. Faults and the calms between them are longer in a longer run. */
    private static void injectUntil(
            Soak soak, Duration end, Duration length, Multiset<Fault> injected, Predicate<Fault> wanted)
            throws IOException {
        List<Fault> kinds = Arrays.stream(Fault.values()).filter(wanted).toList();
        List<Fault> round = new ArrayList<>();
        soak.queue.open();
        for (int done = 0; done < kinds.size() || soak.elapsed().compareTo(end) < 0; done++) {
            if (round.isEmpty()) {
                round.addAll(kinds);
            }
            Fault fault = round.remove(soak.random.nextInt(round.size()));
            injected.add(fault);
            soak.findings.enter("fault " + injected.size() + ", " + fault);
            soak.churnFor(length.dividedBy(400));
            fault.inject(soak, Duration.ofMillis(750 + soak.random.nextLong(1 + length.toMillis() / 150)));
            soak.verify();
        }
    }

    private static Footprint footprint(Soak soak) {
        soak.queue.drain();
        soak.churn.visitors().forEach(soak.churn::release);
        soak.verify();
        int pid = (int) soak.agent().pid();
        Path proc = Procfs.of(pid);
        // The sampler lets go of their files in its next sweep.
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(1200));
        return new Footprint(
                (double) Procfs.bytesIn(proc.resolve("status"), "VmRSS").orElseThrow() / Amounts.MIB,
                least(() -> KernelFiles.list(proc.resolve("fd")).size()),
                least(() -> Procfs.threadsOf(pid).size()),
                soak.audit.cgroups().size());
    }

    /** So that what is held only for a moment does not count. */
    private static int least(IntSupplier count) {
        return IntStream.range(0, 5)
                .map(unused -> {
                    LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(20));
                    return count.getAsInt();
                })
                .min()
                .orElseThrow();
    }

    private static List<Figure> growth(Footprint warm, Footprint last) {
        return List.of(
                Target.FINAL_OVER_WARM_MEMORY.measured(
                        last.residentMib() / warm.residentMib(),
                        "%.1f MiB against %.1f",
                        last.residentMib(),
                        warm.residentMib()),
                gain(Target.DESCRIPTORS_GAINED, warm.descriptors(), last.descriptors()),
                gain(Target.THREADS_GAINED, warm.threads(), last.threads()),
                gain(Target.CGROUPS_GAINED, warm.cgroups(), last.cgroups()));
    }

    private static Figure gain(Target target, int warm, int last) {
        return target.measured(last - warm, "%d against %d", last, warm);
    }

    /** Half come in a start, mostly in its second half, where it recovers, and half among requests. */
    static List<Figure> kills(boolean quick) throws IOException {
        long kills = Soak.setting("SOAK_KILLS", quick ? 3 : 200);
        int inAStart = 0;
        int done = 0;
        try (var soak = new Soak()) {
            try {
                for (long startNs = 0; done < kills; done++) {
                    soak.findings.enter("kill " + (done + 1));
                    if (startNs == 0 || (quick ? done % 2 == 0 : soak.random.nextBoolean())) {
                        startNs = serveAndVerify(soak);
                        soak.killInARush();
                    } else {
                        soak.launch();
                        LockSupport.parkNanos((long) (startNs * Math.sqrt(soak.random.nextDouble())));
                        soak.kill();
                        inAStart += Files.exists(AgentSocket.in(soak.box.runDir())) ? 0 : 1;
                    }
                    if ((done + 1) % KILLS_BETWEEN_RESTORES == 0 || done + 1 == kills) {
                        soak.restore();
                    }
                    // A start is expensive, and other work may run beside this.
                    long restNs = (long) (soak.cpuSeconds() / KILLS_CPU_SHARE * 1e9)
                            - soak.elapsed().toNanos();
                    LockSupport.parkNanos(quick ? 0 : restNs);
                }
            } catch (Failure e) {
                soak.findings.mishandled("the run ended early: " + e.getMessage());
            }
            return soak.figures("of %d kills, %d of them in a start".formatted(done, inAStart));
        }
    }

    /** Returns how long the start took. */
    private static long serveAndVerify(Soak soak) throws IOException {
        long beforeNs = System.nanoTime();
        soak.serve();
        long tookNs = System.nanoTime() - beforeNs;
        if (soak.churn.guests.isEmpty()) {
            soak.churn.addResidents(Duration.ofMinutes(10));
        }
        soak.verify();
        return tookNs;
    }
}
