package io.ullage.agent.sampling;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.util.concurrent.Uninterruptibles;
import io.ullage.core.journal.BackendKind;
import io.ullage.core.nodesample.Pool;
import io.ullage.core.nodesample.ServiceSample;
import io.ullage.core.nodesample.ServiceTimes;
import io.ullage.core.nodesample.ServiceUsage;
import io.ullage.core.sampling.Field;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Level;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.ProcessStat;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import net.openhft.chronicle.map.ChronicleMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SampleTableTest {
    private static final AgentSummary OVERVIEW = new AgentSummary(
            ProcessStat.of(Procfs.ownPid()).orElseThrow().id(),
            1,
            2,
            2,
            BackendKind.CGROUP_V2,
            false,
            9,
            3,
            4,
            5,
            6,
            9,
            true,
            false,
            7,
            2,
            1500,
            List.of(new Pool("share", IdSet.of(0, 2), 7), new Pool("reclaim", IdSet.EMPTY, 0)));
    private static final UsageRow LONGEST_NAME = new UsageRow(
            "n".repeat(63) + "/" + "n".repeat(253),
            Level.RECLAIMED,
            1,
            2,
            3,
            4,
            5,
            6,
            9,
            10,
            7,
            Field.UNKNOWN,
            8,
            true);

    private static MutableUsageRow longestName(int slot) {
        var row = new MutableUsageRow(slot, LONGEST_NAME.name(), null);
        row.level = Level.RECLAIMED;
        row.millicores = 1;
        row.meanMillicores = 2;
        row.throttledPermille = 3;
        row.cpuStallPermille = 4;
        row.stalledSweeps = 5;
        row.memoryBytes = 6;
        row.neededBytes = 9;
        row.freedBytes = 10;
        row.memoryStallPermille = 7;
        row.bookedMbps = 8;
        row.enforced = true;
        assertThat(row.usage()).isEqualTo(LONGEST_NAME);
        return row;
    }

    private static final ServiceSample MANY_SERVICES = new ServiceSample(
            1,
            2,
            IntStream.range(0, 40)
                    .mapToObj(i -> new ServiceUsage(i + ".service", false, 1, 2, new ServiceTimes(3, 4, 5, 6, 7, 8), 9))
                    .toList(),
            0);

    @TempDir
    Path runDir;

    /** Takes a lock on a thread that then ends, which leaves it as a killed process would. */
    private ChronicleMap<Integer, byte[]> abandonLock(boolean write) throws Exception {
        // By another name, since within one JVM the library shares an open file among all who use its path.
        Path link = Files.createLink(runDir.resolve("link"), SampleTable.fileIn(runDir));
        ChronicleMap<Integer, byte[]> map = SampleTable.builder().createPersistedTo(link.toFile());
        var holder = new Thread(() ->
                (write ? map.queryContext(-1).writeLock() : map.queryContext(-1).readLock()).lock());
        holder.start();
        holder.join();
        return map;
    }

    @Test
    void aReaderSeesWhatWasPutAndNotWhatWasRemoved() throws Exception {
        try (var table = new SampleTable(runDir)) {
            table.put(longestName(0));
            table.put(longestName(1));
            table.remove(0);
            var service = new ServiceUsage(
                    LONGEST_NAME.name(), true, 1, 2, new ServiceTimes(3, 4, 5, 6, 7, Field.UNKNOWN), 8);
            table.put(new ServiceSample(1, 2, List.of(service, service), 0));
            var services = new ServiceSample(9, 10, List.of(service), 11);
            table.put(services);
            table.put(OVERVIEW);

            assertThat(SampleTable.read(runDir))
                    .contains(new SampleTable.Frame(OVERVIEW, List.of(LONGEST_NAME), services));
        }
        assertThat(SampleTable.read(runDir)).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    @Timeout(30)
    void anAbandonedLockBlocksNobodyAndTheTableIsReplaced(boolean write) throws Exception {
        try (var table = new SampleTable(runDir);
                var abandoned = abandonLock(write)) {
            table.put(MANY_SERVICES);
            table.put(OVERVIEW);
            assertThat(abandoned.isOpen()).isTrue();
            assertThat(SampleTable.read(runDir)).isEmpty();
            for (int sweep = 0; sweep < 3; sweep++) {
                table.put(OVERVIEW);
            }
            assertThat(SampleTable.read(runDir).orElseThrow().services()).isEqualTo(MANY_SERVICES);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {-2, -3, -4, -5})
    void aReaderWaitsForAStalledWriterAndLeavesOutNoService(int key) throws Exception {
        try (var table = new SampleTable(runDir)) {
            table.put(MANY_SERVICES);
            table.put(OVERVIEW);
            Path link = Files.createLink(runDir.resolve("link"), SampleTable.fileIn(runDir));
            try (var map = SampleTable.builder().createPersistedTo(link.toFile())) {
                var locked = new CompletableFuture<Void>();
                var writer = new Thread(() -> {
                    try (var query = map.queryContext(key)) {
                        query.writeLock().lock();
                        locked.complete(null);
                        Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(500));
                    }
                });
                writer.start();
                locked.join();
                assertThat(SampleTable.read(runDir).orElseThrow().services()).isEqualTo(MANY_SERVICES);
                writer.join();
            }
        }
    }

    @Test
    void theTableOfAnEarlierReleaseIsRemovedToo(@TempDir Path runDir) throws IOException {
        for (String name : List.of("samples-4.table", "samples-5.table.new", "samples.txt")) {
            Files.createFile(runDir.resolve(name));
        }
        SampleTable.removeLeftovers(runDir);

        assertThat(runDir.toFile().list()).containsExactly("samples.txt");
    }
}
