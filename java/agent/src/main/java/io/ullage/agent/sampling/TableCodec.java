package io.ullage.agent.sampling;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ullage.core.journal.BackendKind;
import io.ullage.core.nodesample.Pool;
import io.ullage.core.nodesample.ServiceSample;
import io.ullage.core.nodesample.ServiceTimes;
import io.ullage.core.nodesample.ServiceUsage;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.ProcessId;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The values of the sample table, all of one size. The table is a cache, so the layout may change with its file's name.
 */
@SuppressWarnings("EnumOrdinal") // Nothing here outlasts the agent that wrote it.
final class TableCodec {
    static final int VALUE_BYTES = 416;

    private TableCodec() {}

    static void encode(MutableUsageRow row, ByteBuffer value) {
        value.clear()
                .putShort((short) row.name.length)
                .put(row.name)
                .put(code(row.level))
                .putLong(row.millicores)
                .putLong(row.meanMillicores)
                .putLong(row.throttledPermille)
                .putLong(row.cpuStallPermille)
                .putLong(row.stalledSweeps)
                .putLong(row.memoryBytes)
                .putLong(row.neededBytes)
                .putLong(row.freedBytes)
                .putLong(row.memoryStallPermille)
                .putLong(row.ioStallPermille)
                .putLong(row.bookedMbps)
                .put((byte) (row.enforced ? 1 : 0));
    }

    static UsageRow decodeUsage(byte[] value) {
        ByteBuffer bytes = ByteBuffer.wrap(value);
        byte[] name = new byte[bytes.getShort()];
        byte level = bytes.get(name).get();
        return new UsageRow(
                new String(name, UTF_8),
                level < 0 ? null : Level.values()[level],
                bytes.getLong(),
                bytes.getLong(),
                bytes.getLong(),
                bytes.getLong(),
                bytes.getLong(),
                bytes.getLong(),
                bytes.getLong(),
                bytes.getLong(),
                bytes.getLong(),
                bytes.getLong(),
                bytes.getLong(),
                bytes.get() == 1);
    }

    static void encode(AgentSummary overview, ByteBuffer bytes) {
        bytes.clear()
                .putInt(overview.agent().pid())
                .putLong(overview.agent().startTicks())
                .putLong(overview.sweptNs())
                .putLong(overview.intervalNs())
                .putInt(overview.rows())
                .put(code(overview.backend()))
                .put((byte) (overview.observing() ? 1 : 0))
                .putLong(overview.capacityMillicores())
                .putLong(overview.capacityMemoryBytes())
                .putLong(overview.loanMillicores())
                .putLong(overview.memoryLoanBytes())
                .putLong(overview.diskBytesPerSecond())
                .putLong(overview.strandedBytes())
                .put((byte) (overview.frozen() ? 1 : 0))
                .put((byte) (overview.paused() ? 1 : 0))
                .putInt(overview.queuedJobs())
                .putInt(overview.runningJobs())
                .putLong(overview.longestWaitMs());
        // As many pools as fit, and then a length of zero.
        for (Pool pool : overview.pools()) {
            byte[] text = (pool.name() + " " + pool.cpus()).getBytes(UTF_8);
            if (bytes.remaining() >= text.length + Long.BYTES + 2 * Short.BYTES) {
                bytes.putShort((short) text.length).put(text).putLong(pool.estimateMillicores());
            }
        }
        bytes.putShort((short) 0);
    }

    private static List<Pool> decodePools(ByteBuffer bytes) {
        List<Pool> pools = new ArrayList<>();
        for (int length = bytes.getShort(); length > 0; length = bytes.getShort()) {
            byte[] text = new byte[length];
            long estimateMillicores = bytes.get(text).getLong();
            String[] parts = new String(text, UTF_8).split(" ", -1);
            pools.add(new Pool(parts[0], IdSet.parse(parts[1]), estimateMillicores));
        }
        return pools;
    }

    static AgentSummary decodeOverview(byte[] value) {
        ByteBuffer bytes = ByteBuffer.wrap(value);
        return new AgentSummary(
                new ProcessId(bytes.getInt(), bytes.getLong()),
                bytes.getLong(),
                bytes.getLong(),
                bytes.getInt(),
                BackendKind.values()[bytes.get()],
                bytes.get() == 1,
                bytes.getLong(),
                bytes.getLong(),
                bytes.getLong(),
                bytes.getLong(),
                bytes.getLong(),
                bytes.getLong(),
                bytes.get() == 1,
                bytes.get() == 1,
                bytes.getInt(),
                bytes.getInt(),
                bytes.getLong(),
                decodePools(bytes));
    }

    static void encodeHeading(ServiceSample sample, ByteBuffer value) {
        value.clear()
                .putLong(sample.unixMs())
                .putLong(sample.spanMs())
                .putInt(sample.services().size())
                .putInt(sample.omitted());
    }

    static ServiceSample decodeServices(byte[] heading, IntFunction<Optional<byte[]>> rows) {
        ByteBuffer bytes = ByteBuffer.wrap(heading);
        return new ServiceSample(
                bytes.getLong(),
                bytes.getLong(),
                IntStream.range(0, bytes.getInt())
                        .mapToObj(rows)
                        .flatMap(Optional::stream)
                        .map(TableCodec::decodeService)
                        .toList(),
                bytes.getInt());
    }

    static void encode(ServiceUsage service, ByteBuffer value) {
        byte[] name = service.name().getBytes(UTF_8);
        ServiceTimes times = service.times();
        value.clear()
                .putShort((short) name.length)
                .put(name)
                .put((byte) (service.admitted() ? 1 : 0))
                .putLong(service.memoryBytes())
                .putLong(service.neededBytes())
                .putLong(times.cpuMs())
                .putLong(times.throttledMs())
                .putLong(times.cpuStallMs())
                .putLong(times.memoryStallMs())
                .putLong(times.ioStallMs())
                .putLong(times.behindBatchMs())
                .putLong(service.totalBehindBatchMs());
    }

    private static ServiceUsage decodeService(byte[] value) {
        ByteBuffer bytes = ByteBuffer.wrap(value);
        byte[] name = new byte[bytes.getShort()];
        bytes.get(name);
        return new ServiceUsage(
                new String(name, UTF_8),
                bytes.get() == 1,
                bytes.getLong(),
                bytes.getLong(),
                new ServiceTimes(
                        bytes.getLong(),
                        bytes.getLong(),
                        bytes.getLong(),
                        bytes.getLong(),
                        bytes.getLong(),
                        bytes.getLong()),
                bytes.getLong());
    }

    private static byte code(@Nullable Enum<?> constant) {
        return (byte) (constant == null ? -1 : constant.ordinal());
    }
}
