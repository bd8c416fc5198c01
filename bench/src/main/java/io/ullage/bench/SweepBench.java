package io.ullage.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.sun.management.ThreadMXBean;
import io.ullage.bench.Target.Figure;
import io.ullage.harness.Sandbox;
import io.ullage.harness.ScratchCgroup;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.sampling.Sampler;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.RunnerException;

/** A sweep, and two other readers of the same files, taking turns. JMH gives its wall time and its allocation. */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
public class SweepBench {
    private static final Path BARE_LOOP = Sandbox.CHECKOUT.resolve("target/native/bare_sweep");
    private static final Path RUNC_READER = Sandbox.CHECKOUT.resolve("target/runc_reader");

    /** A file of paths. */
    @Param("")
    public String list = "";

    private Sampler sampler;

    @Setup
    public void open() throws IOException {
        sampler = Sampler.withSpareDescriptors();
        Files.readAllLines(Path.of(list)).stream()
                .map(Path::of)
                .collect(Collectors.groupingBy(
                        file -> requireNonNull(file.getParent()).getFileName(),
                        LinkedHashMap::new,
                        Collectors.toList()))
                .values()
                .forEach(sampler::add);
    }

    @Benchmark
    public int sweep() {
        int failures = sampler.sweep(true);
        if (failures > 0) {
            throw new IllegalStateException(failures + " files could not be read");
        }
        return failures;
    }

    @TearDown
    public void close() {
        sampler.close();
    }

    static List<Figure> run(boolean quick) throws IOException, RunnerException {
        try (var box = new Sandbox(ScratchCgroup.create())) {
            Cgroup parent = box.scratch()
                    .cgroup()
                    .select(
                            Set.of(Controller.CPU, Controller.CPUACCT, Controller.MEMORY, Controller.UNIFIED)
                                    ::contains);
            List<Cgroup> cgroups = IntStream.range(0, quick ? 50 : 1000)
                    .mapToObj(i -> parent.resolve("c" + i))
                    .toList();
            cgroups.forEach(Cgroup::makeDirectories);
            List<Figure> figures = new ArrayList<>();
            figures.addAll(compare(
                    box,
                    "v2",
                    quick,
                    cgroups.stream()
                            .flatMap(cgroup -> Stream.of("cpu.stat", "cpu.pressure", "memory.pressure")
                                    .map(name -> cgroup.file(Controller.UNIFIED, name)))));
            figures.addAll(compare(
                    box,
                    "v1",
                    quick,
                    cgroups.stream()
                            .flatMap(cgroup -> Stream.of(
                                    cgroup.file(Controller.CPUACCT, "cpuacct.usage"),
                                    cgroup.file(Controller.CPU, "cpu.stat"),
                                    cgroup.file(Controller.MEMORY, "memory.usage_in_bytes"),
                                    cgroup.file(Controller.MEMORY, "memory.stat")))));
            return figures;
        }
    }

    private static List<Figure> compare(Sandbox box, String version, boolean quick, Stream<Path> files)
            throws IOException, RunnerException {
        var ours = new SweepBench();
        Path list = box.directory.resolve(version);
        ours.list = Files.write(list, files.map(Path::toString).toList()).toString();
        ours.open();
        Process bare = box.start(box.command(BARE_LOOP.toString(), ours.list));
        Process runc = Files.exists(RUNC_READER) ? box.start(box.command(RUNC_READER.toString(), ours.list)) : null;
        var thread = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        List<Long> oursNs = new ArrayList<>();
        List<Long> bareNs = new ArrayList<>();
        List<Long> runcNs = new ArrayList<>();
        long[] allocated = {0};
        List<Runnable> readers = new ArrayList<>(List.of(() -> bareNs.add(sweepOf(bare)), () -> {
            long startNs = thread.getCurrentThreadCpuTime();
            long before = thread.getCurrentThreadAllocatedBytes();
            ours.sweep();
            allocated[0] += thread.getCurrentThreadAllocatedBytes() - before;
            oursNs.add(thread.getCurrentThreadCpuTime() - startNs);
        }));
        if (runc != null) {
            readers.add(() -> runcNs.add(sweepOf(runc)));
        }
        ours.sweep();
        var random = new Random(1);
        for (int round = 0; round < (quick ? 3 : 101); round++) {
            Collections.shuffle(readers, random); // Each finds the caches as another has left them.
            readers.forEach(Runnable::run);
        }
        ours.close();
        bare.destroy();
        RunResult jmh = Jmh.run(SweepBench.class, quick, options -> options.param("list", ours.list))
                .iterator()
                .next();

        double sweepMs = Bench.median(oursNs) / 1e6;
        double bareMs = Bench.median(bareNs) / 1e6;
        return List.of(
                Target.SWEEP_OVER_BARE_LOOP.measured(
                        sweepMs / bareMs,
                        "%s: %.1f ms of CPU against %.1f; %.1f ms back to back under JMH",
                        version,
                        sweepMs,
                        bareMs,
                        Jmh.medianNs(jmh) / 1e6),
                runc == null
                        ? Target.RUNC_OVER_SWEEP.skipped(
                                "needs Debian's golang-go and golang-github-opencontainers-runc-dev")
                        : Target.RUNC_OVER_SWEEP.measured(
                                Bench.median(runcNs) / 1e6 / sweepMs,
                                "%s: %.1f ms",
                                version,
                                Bench.median(runcNs) / 1e6),
                Target.SWEEP_ALLOCATION.measured(
                        (double) allocated[0] / oursNs.size(),
                        "%s: by the thread's counter; JMH, with its own share, counts %.0f",
                        version,
                        requireNonNull(jmh.getSecondaryResults().get("gc.alloc.rate.norm"))
                                .getScore()));
    }

    private static long sweepOf(Process reader) {
        try {
            reader.getOutputStream().write('\n');
            reader.getOutputStream().flush();
            return Long.parseLong(reader.inputReader(UTF_8).readLine());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
