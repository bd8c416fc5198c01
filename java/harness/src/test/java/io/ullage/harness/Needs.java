package io.ullage.harness;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.ullage.core.failure.Failure;
import io.ullage.core.topology.IdSet;
import io.ullage.linux.process.ProcessPriorities;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.awaitility.Awaitility;
import org.awaitility.core.ThrowingRunnable;

/** What tests need of the machine. Each that is missing makes a named skip. */
final class Needs {
    private Needs() {}

    static ScratchCgroup scratchCgroup() {
        assumeTrue(ScratchCgroup.isAvailable(), ScratchCgroup.REQUIREMENT);
        return ScratchCgroup.create();
    }

    /** @param backend {@code cgroup} or {@code process} */
    static Sandbox sandbox(String backend) throws IOException {
        return new Sandbox(backend.equals("cgroup") ? scratchCgroup() : null);
    }

    static IdSet twoCpusOrMore() {
        IdSet cpus = ProcessPriorities.affinity(0);
        assumeTrue(cpus.size() > 1, "needs two CPUs");
        return cpus;
    }

    /** The bound is there to end a failure, and says nothing of speed. */
    static void eventually(ThrowingRunnable assertion) {
        Awaitility.await()
                .atMost(Duration.ofSeconds(30))
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(30))
                .ignoreException(Failure.class) // As for an object that has not been made yet.
                .untilAsserted(assertion);
    }

    /** A file of the data that stands beside the checkout. */
    static Path shared(String name) {
        Path file = Sandbox.CHECKOUT.resolve("../shared/data").resolve(name);
        assumeTrue(Files.exists(file), "the outside test data is not in ../shared");
        return file;
    }
}
