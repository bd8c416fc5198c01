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
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import net.openhft.chronicle.hash.Data;
import net.openhft.chronicle.hash.serialization.impl.ByteArrayDataAccess;
import net.openhft.chronicle.map.ChronicleMap;
import net.openhft.chronicle.map.ChronicleMapBuilder;
import net.openhft.chronicle.map.ExternalMapQueryContext;
import net.openhft.chronicle.map.MapEntry;

/**
 * The latest usage of each workload, in a Chronicle Map that other processes read. A process that dies inside it leaves
 * a lock held for ever, so the writer never waits for one, and replaces a table that stays locked. For one thread.
 */
public final class SampleTable implements AutoCloseable {
    private static final String FILE_NAME = "samples-6.table";
    private static final int OVERVIEW = -1;
    /** The key of the services' heading. Their rows count down from it. */
    private static final int SERVICES = -2;

    private static final int MAX_ROWS = 4096 + 2 * ServiceSet.MAX_SERVICES;
    private static final int STUCK_AFTER_SWEEPS = 3;
    private static final Duration LOCK_TIMEOUT = Duration.ofMillis(200);
    private static final Duration READ_TIMEOUT = Duration.ofSeconds(3);

    /** All that the table holds. */
    public record Frame(AgentSummary overview, List<UsageRow> rows, ServiceSample services) {}

    /** The writer holds a lock, or has not yet ended a sweep in this table. */
    @SuppressWarnings("serial")
    private static final class NotReady extends RuntimeException {}

    private final Path file;
    private final ByteBuffer value = ByteBuffer.allocate(TableCodec.VALUE_BYTES);
    // Wrapped once, since each wrapping makes garbage.
    private final Data<byte[]> valueAsData = new ByteArrayDataAccess().getData(value.array());
    private ChronicleMap<Integer, byte[]> map;
    private ServiceSample services = ServiceSample.NONE;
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
        services = sample;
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
            put(services); // The next sweep brings the rest, but these are read less often.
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

    /** Reads all of a running agent's table. Empty if there is none, or it stays locked, or its agent has died. */
    public static Optional<Frame> read(Path runDir) throws IOException {
        Path file = fileIn(runDir);
        long deadlineNs = System.nanoTime() + READ_TIMEOUT.toNanos();
        // It is opened again for each try, since the writer may have replaced it.
        while (Files.exists(file)) {
            try (ChronicleMap<Integer, byte[]> map = builder().createPersistedTo(file.toFile())) {
                return frameIn(map);
            } catch (NotReady e) {
                if (System.nanoTime() - deadlineNs >= 0) {
                    break;
                }
                LockSupport.parkNanos(LOCK_TIMEOUT.toNanos());
            }
        }
        return Optional.empty();
    }

    private static Optional<Frame> frameIn(ChronicleMap<Integer, byte[]> map) {
        AgentSummary overview = TableCodec.decodeOverview(load(map, OVERVIEW).orElseThrow(NotReady::new));
        if (!ProcessStat.isAlive(overview.agent())) {
            return Optional.empty();
        }
        List<UsageRow> rows = IntStream.range(0, overview.rows())
                .mapToObj(slot -> load(map, slot))
                .flatMap(Optional::stream)
                .map(TableCodec::decodeUsage)
                .toList();
        ServiceSample services = load(map, SERVICES)
                .map(heading -> TableCodec.decodeServices(heading, row -> load(map, SERVICES - 1 - row)))
                .orElse(ServiceSample.NONE);
        return Optional.of(new Frame(overview, rows, services));
    }

    private static Optional<byte[]> load(ChronicleMap<Integer, byte[]> map, int key) {
        try (ExternalMapQueryContext<Integer, byte[], ?> query = map.queryContext(key)) {
            if (!Polling.until(LOCK_TIMEOUT, query.readLock()::tryLock)) {
                throw new NotReady();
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
