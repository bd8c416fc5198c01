package io.ullage.harness;

import static io.ullage.core.quantity.Amounts.MIB;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.reflect.Reflection;
import io.ullage.agent.lifecycle.Petitioner;
import io.ullage.agent.lifecycle.Placed;
import io.ullage.core.lending.MemoryLending;
import io.ullage.core.lending.MemoryLoan;
import io.ullage.core.memory.MemoryAccount;
import io.ullage.core.memory.MemoryEstimator;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Demand;
import io.ullage.core.workload.Grant;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.Resources;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.sampling.Sources;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A shortage of memory beside a kubelet, where every disruption budget refuses. */
class PetitionerTest {
    @TempDir
    Path folder;

    private Placed job(String name, long bytes) throws IOException {
        Path stat = Files.writeString(
                Files.createDirectory(folder.resolve(name)).resolve("memory.stat"),
                "active_anon " + bytes + "\ninactive_anon 0\nactive_file 0\ninactive_file 0\n");
        Demand demand = Demand.of(Container.of("main", Container.Role.APP, Resources.NONE, Resources.NONE));
        var pod = new Pod(name, "default", name, Level.RECLAIMED, 0, Duration.ZERO, demand);
        Path usage = Files.writeString(stat.resolveSibling("memory.current"), bytes + "\n");
        return new Placed(new Allocation(pod, Grant.NONE, null), null, Sources.row(List.of(usage, stat)));
    }

    @Test
    void asksForEachJobInTurnAndKillsNoneItself() throws IOException {
        List<Placed> jobs = List.of(job("small", 100 * MIB), job("large", 200 * MIB));
        var lending = new MemoryLending(1000 * MIB, 40 * MIB, false);
        var reading = new MemoryLending.Reading(
                new MemoryEstimator.Estimate(MemoryAccount.ofHeap(700 * MIB), 0, MemoryAccount.ofHeap(300 * MIB)),
                0,
                0,
                1_000_000);
        MemoryLoan loan = lending.next(lending.opening(reading), reading);
        Backend untouchable = Reflection.newProxy(Backend.class, (self, method, arguments) -> {
            assertThat(method.getName()).isEqualTo("isRunning");
            return true;
        });
        List<String> asked = new ArrayList<>();
        var petitioner = new Petitioner(untouchable, (victim, cause, reason) -> {
            asked.add(victim.uid());
            return CompletableFuture.completedFuture(false);
        });

        for (int report = 0; report < 3; report++) {
            petitioner.relieve(loan, jobs);
        }
        assertThat(asked).containsExactly("small", "large");
    }
}
