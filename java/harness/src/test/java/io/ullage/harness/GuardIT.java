package io.ullage.harness;

import static io.ullage.core.quantity.Amounts.MIB;
import static io.ullage.harness.Await.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.cli.demo.LoadProcess;
import io.ullage.cli.demo.load.ServerLoad;
import io.ullage.core.workload.Level;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.ProcessPriorities;
import io.ullage.linux.process.Signal;
import java.nio.file.Files;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(120)
class GuardIT {
    private static final long BOUND_NS = TimeUnit.SECONDS.toNanos(60);

    private static long memoryCap(Sandbox box) {
        return Long.parseLong(box.scratch().readBatch(Controller.MEMORY, "memory.limit_in_bytes"));
    }

    private static LoadProcess service(Sandbox box, String backend) {
        return backend.equals("cgroup")
                ? box.load(box.scratch().child("service"))
                : box.workload("service", Level.SHARED);
    }

    @ParameterizedTest
    @ValueSource(strings = {"cgroup", "process"})
    void endsTheJobThatRelievesAShortageEvenOnBusyCpus(String backend) throws Exception {
        try (var box = Assume.sandbox(backend)) {
            box.configure(
                    (backend.equals("process") ? "capacity: {memory: 512Mi}\n" : "") + "guard: {memoryReserve: 96Mi}");
            Process agent = box.serve();
            LoadProcess small = box.workload("small", Level.RECLAIMED);
            LoadProcess large = box.workload("large", Level.RECLAIMED);
            LoadProcess service = service(box, backend);
            small.ask("hold", 16 * MIB);
            large.ask("hold", 260 * MIB);
            service.ask("compress", ProcessPriorities.affinity(0).size(), BOUND_NS);

            // All at once, as far as the agent can tell, so that only one choice is right.
            Sandbox.signal(agent, Signal.STOP);
            service.ask("hold", 190 * MIB);
            Sandbox.signal(agent, Signal.CONT);
            eventually(() -> assertThat(large.isAlive()).isFalse());
            eventually(() -> assertThat(box.events()).anyMatch(event -> event.startsWith("released default/large")));
            // The shortage is within the reserve, so the job gets a warning unless the growth was seen to be fast.
            assertThat(box.events())
                    .filteredOn(event -> event.startsWith("evicted"))
                    .singleElement()
                    .asString()
                    .containsPattern("^evicted default/large (killed|told to end,) to free");
            assertThat(List.of(small, service)).allMatch(LoadProcess::isAlive);
        }
    }

    @Test
    void lendsColdCacheButNotMappedCache() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            box.serve();
            LoadProcess batch = box.workload("batch", Level.RECLAIMED);
            batch.ask("hold", 200 * MIB);
            Cgroup service = box.scratch().child("service");
            // The kernel activates the dirty pages that reclaim meets, and they would then look to be in use.
            Process writer =
                    box.start(box.command("sh", "-c", "read go; dd if=/dev/zero of=cold bs=1M count=600 oflag=dsync"));
            service.attach((int) writer.pid());
            writer.getOutputStream().close();
            assertThat(writer.waitFor()).isZero();
            eventually(() -> assertThat(memoryCap(box)).isGreaterThan(450 * MIB));
            Files.delete(box.directory.resolve("cold"));

            try (LoadProcess server = LoadProcess.ofLoad(
                    List.of(),
                    ServerLoad.class,
                    Sandbox.INSTALLED.resolve("lib"),
                    box.directory.resolve("loads.log"))) {
                server.answer();
                service.attach(server.pid());
                server.ask("listen", 1, 160 * MIB, box.directory.resolve("socket"));
                eventually(() -> assertThat(memoryCap(box)).isBetween(300 * MIB, 340 * MIB));
            }
            assertThat(batch.isAlive()).isTrue();
        }
    }

    @Test
    void takesBackMemoryForCacheThatIsReadAndNotMapped() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            box.serve();
            LoadProcess batch = box.workload("batch", Level.RECLAIMED);
            batch.ask("hold", 380 * MIB);
            Process reader = box.start(
                    box.command(
                            "timeout",
                            "40",
                            "sh",
                            "-c",
                            "read go; dd if=/dev/zero of=hot bs=1M count=160 conv=fsync; while :; do dd if=hot of=/dev/null bs=1M count=1 skip=$(shuf -i 0-159 -n 1) status=none; done"));
            eventually(() -> assertThat(reader.children()).hasSize(1));
            reader.children().forEach(shell -> box.scratch().child("service").attach((int) shell.pid()));
            reader.getOutputStream().close();
            eventually(() -> assertThat(box.events()).anyMatch(event -> event.startsWith("evicted default/batch")));
        }
    }

    @Test
    void repairsLimitsThatSomethingElseChanged() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            box.serve();
            KernelFiles.write(box.scratch().batch().file(Controller.CPU, "cpu.idle"), 0);
            KernelFiles.write(box.scratch().batch().file(Controller.MEMORY, "memory.limit_in_bytes"), -1);
            eventually(() -> assertThat(box.events())
                    .filteredOn(event -> event.startsWith("repaired"))
                    .hasSize(2));
            assertThat(box.scratch().readBatch(Controller.CPU, "cpu.idle")).isEqualTo("1");
            assertThat(memoryCap(box)).isLessThan(ScratchCgroup.MEMORY_BYTES);
        }
    }

    @Test
    void anObserverDecidesAndChangesNothing() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            box.configure("capacity: {memory: 128Mi}");
            box.serve("--observe");
            assertThat(box.ullage("run", "--qos", "reclaimed", "true").err()).contains("unconfined");
            LoadProcess batch = box.workload("batch", Level.RECLAIMED);
            batch.ask("hold", 150 * MIB);
            eventually(() -> assertThat(box.events())
                    .anyMatch(event -> event.startsWith("spared default/batch it would be evicted")));
            assertThat(batch.ask("rest")).isEqualTo("done");
            assertThat(ProcessPriorities.of(batch.pid())).isEqualTo(ProcessPriorities.of(Procfs.ownPid()));
            assertThat(KernelFiles.subdirectories(box.scratch().cgroup().directory(Controller.CPU)))
                    .isEmpty();
        }
    }
}
