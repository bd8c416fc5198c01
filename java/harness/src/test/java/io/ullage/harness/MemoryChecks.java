package io.ullage.harness;

import static io.ullage.core.quantity.Amounts.MIB;
import static io.ullage.harness.Await.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Polling;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/** What the tests of memory share. Their agents have 512 MiB, of which 32 are the reserve. */
final class MemoryChecks {
    static final long CAPACITY_MIB = 512;
    static final String SLICE = "capacity: {memory: 512Mi}\n";
    /** Longer than a cgroup's memory.stat can stand still. */
    static final Duration SETTLING = Duration.ofMillis(2500);

    private MemoryChecks() {}

    /**
     * A sandbox whose capacity is a setting. The kernel's limit is twice that, so any kill is the agent's doing.
     *
     * @param backend {@code cgroup} or {@code process}
     */
    static Sandbox slice(String backend) throws IOException {
        Sandbox box = Assume.sandbox(backend);
        box.configure(SLICE);
        if (backend.equals("cgroup")) {
            KernelFiles.write(
                    box.scratch().cgroup().file(Controller.MEMORY, "memory.limit_in_bytes"), 2 * CAPACITY_MIB * MIB);
        }
        return box;
    }

    static MemoryLoad service(Sandbox box) throws IOException {
        return MemoryLoad.run(box, "--name service");
    }

    static long capMib(Sandbox box) {
        return Long.parseLong(box.scratch().readBatch(Controller.MEMORY, "memory.limit_in_bytes")) / MIB;
    }

    static List<String> events(Sandbox box, String kind) {
        return box.events().stream()
                .filter(event -> event.startsWith(kind + " "))
                .toList();
    }

    /** They all outlive the time that the agent needs to see what has happened. */
    static void assertSpared(Sandbox box, MemoryLoad... loads) {
        Polling.until(SETTLING, () -> !Stream.of(loads).allMatch(MemoryLoad::isAlive));
        assertThat(Stream.of(loads).map(MemoryLoad::isAlive))
                .as("which loads live, after %s", box.events())
                .containsOnly(true);
    }

    /** The job ends, and the log has one eviction for it. */
    static void assertEvicted(Sandbox box, String name, MemoryLoad job) {
        eventually(() -> assertThat(job.isAlive())
                .as("whether %s lives, after %s", name, box.events())
                .isFalse());
        eventually(() -> assertThat(events(box, "evicted"))
                .filteredOn(event -> event.startsWith("evicted default/" + name + " "))
                .hasSize(1));
    }
}
