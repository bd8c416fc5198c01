package io.ullage.agent.sampling;

import static java.util.Objects.requireNonNull;

import io.ullage.core.failure.Failure;
import io.ullage.core.nodesample.ServiceSample;
import io.ullage.core.nodesample.ServiceUsage;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Polling;
import io.ullage.linux.process.ProcessStat;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import net.openhft.chronicle.hash.Data;
import net.openhft.chronicle.hash.serialization.impl.ByteArrayDataAccess;
import net.openhft.chronicle.map.ChronicleMap;
import net.openhft.chronicle.map.ChronicleMapBuilder;
import net.openhft.chronicle.map.ExternalMapQueryContext;
import net.openhft.chronicle.map.MapEntry;

/**
 * The latest usage of each workload, in a Chronicle Map that other processes read. A process that dies inside it leaves
 * a lock held for ever, so neither side ever waits for one, and the writer replaces a table that stays locked. For one
 * thread.
 */
public final class SampleTable implements AutoCloseable {
    private static final String FILE_NAME = "samples-6.table";
    private static final int OVERVIEW = -1;
    /** The key of the services' heading. Their rows count down from it. */
    private static final int SERVICES = -2;

    private static final int MAX_ROWS = 4096 + 2 * ServiceSet.MAX_SERVICES;
    private static final int STUCK_AFTER_SWEEPS = 3;
    private static final Duration READ_TIMEOUT = Duration.ofMillis(200);

    /** @param rows those that could be read without waiting */
    public record Frame(AgentSummary overview, List<UsageRow> rows, ServiceSample services) {}

    private final Path file;
    private final ByteBuffer value = ByteBuffer.allocate(TableCodec.VALUE_BYTES);
    // Wrapped once, since each wrapping makes garbage.
    private final Data<byte[]> valueAsData = new ByteArrayDataAccess().getData(value.array());
    private ChronicleMap<Integer, byte[]> map;
    private boolean blocked;
    private int blockedSweeps;

    /** Replaces any table that an earlier agent left. */
    public SampleTable(Path runDir) {
        file = fileIn(runDir);
        map = create(file);
    }

    public static Path fileIn(Path runDir) {
        return runDir.resolve(FILE_NAME);
    }

    /** Removes the table of an agent that was killed, finished or not, and of whichever release. */
    public static void removeLeftovers(Path runDir) throws IOException {
        for (String name : KernelFiles.list(runDir)) {
            if (name.matches("samples-\\d+\\.table(\\.new)?")) {
                Files.deleteIfExists(runDir.resolve(name));
            }
        }
    }

    /** It is built under another name, so that a reader never meets half a table. */
    private static ChronicleMap<Integer, byte[]> create(Path file) {
        Path next = file.resolveSibling(FILE_NAME + ".new");
        try {
            Files.deleteIfExists(next);
            Files.createFile(next, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
            builder()
                    .entries(MAX_ROWS)
                    .actualSegments(4)
                    .constantValueSizeBySample(new byte[TableCodec.VALUE_BYTES])
                    .createPersistedTo(next.toFile())
                    .close();
            Files.move(next, file, StandardCopyOption.ATOMIC_MOVE);
            return builder().createPersistedTo(file.toFile());
        } catch (IOException e) {
            throw new Failure(Failure.Kind.FAILED, "cannot make " + file + ": " + Failure.describe(e), e);
        }
    }

    static ChronicleMapBuilder<Integer, byte[]> builder() {
        return ChronicleMapBuilder.of(Integer.class, byte[].class).skipCloseOnExitHook(true);
    }

    void put(MutableUsageRow row) {
        TableCodec.encode(row, value);
        store(row.slot, true);
    }

    void remove(Integer slot) {
        store(slot, false);
    }

    /** Rows beyond the heading's count stay, and are not read. */
    void put(ServiceSample sample) {
        int key = SERVICES;
        for (ServiceUsage service : sample.services()) {
            TableCodec.encode(service, value);
            store(--key, true);
        }
        TableCodec.encodeHeading(sample, value);
        store(SERVICES, true);
    }

    /** Ends a sweep. */
    void put(AgentSummary overview) {
        TableCodec.encode(overview, value);
        store(OVERVIEW, true);
        blockedSweeps = blocked ? blockedSweeps + 1 : 0;
        blocked = false;
        if (blockedSweeps == STUCK_AFTER_SWEEPS) {
            blockedSweeps = 0;
            map.close();
            map = create(file);
        }
    }

    private void store(Integer key, boolean present) {
        try (ExternalMapQueryContext<Integer, byte[], ?> query = map.queryContext(key)) {
            if (!query.writeLock().tryLock()) {
                blocked = true;
                return;
            }
            MapEntry<Integer, byte[]> entry = query.entry();
            if (entry == null && present) {
                query.insert(requireNonNull(query.absentEntry()), valueAsData);
            } else if (entry != null && present) {
                query.replaceValue(entry, valueAsData);
            } else if (entry != null) {
                query.remove(entry);
            }
        }
    }

    /** Reads a running agent's table. Empty if there is none, or it is locked, or its agent has died. */
    public static Optional<Frame> read(Path runDir) throws IOException {
        Path file = fileIn(runDir);
        if (!Files.exists(file)) {
            return Optional.empty();
        }
        try (ChronicleMap<Integer, byte[]> map = builder().createPersistedTo(file.toFile())) {
            long deadlineNs = System.nanoTime() + READ_TIMEOUT.toNanos();
            return load(map, OVERVIEW, deadlineNs)
                    .map(TableCodec::decodeOverview)
                    .filter(overview -> ProcessStat.isAlive(overview.agent()))
                    .map(overview -> new Frame(
                            overview,
                            IntStream.range(0, overview.rows())
                                    .mapToObj(slot -> load(map, slot, deadlineNs))
                                    .flatMap(Optional::stream)
                                    .map(TableCodec::decodeUsage)
                                    .toList(),
                            loadServices(map, deadlineNs)));
        }
    }

    private static ServiceSample loadServices(ChronicleMap<Integer, byte[]> map, long deadlineNs) {
        return load(map, SERVICES, deadlineNs)
                .map(heading -> TableCodec.decodeServices(heading, row -> load(map, SERVICES - 1 - row, deadlineNs)))
                .orElse(ServiceSample.NONE);
    }

    private static Optional<byte[]> load(ChronicleMap<Integer, byte[]> map, int key, long deadlineNs) {
        try (ExternalMapQueryContext<Integer, byte[], ?> query = map.queryContext(key)) {
            if (!Polling.until(Duration.ofNanos(deadlineNs - System.nanoTime()), query.readLock()::tryLock)) {
                return Optional.empty();
            }
            return Optional.ofNullable(query.entry()).map(entry -> entry.value().getUsing(null));
        }
    }

    @Override
    public void close() throws IOException {
        map.close();
        Files.deleteIfExists(file);
    }
}
