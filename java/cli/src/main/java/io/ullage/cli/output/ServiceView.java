package io.ullage.cli.output;

import io.ullage.core.nodesample.ServiceSample;
import io.ullage.core.nodesample.ServiceTimes;
import io.ullage.core.nodesample.ServiceUsage;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A service's latest figures, as they are printed. */
public record ServiceView(
        String name,
        boolean admitted,
        @Nullable Long cpuMillis,
        @Nullable Long memoryBytes,
        @Nullable Long neededMemoryBytes,
        @Nullable Long throttledPermille,
        @Nullable Long cpuStallPermille,
        @Nullable Long memoryStallPermille,
        @Nullable Long ioStallPermille,
        @Nullable Long behindBatchPermille,
        @Nullable Long totalBehindBatchMs) {

    /** Those that waited longest behind batch come first, and then the busiest. */
    public static List<ServiceView> allOf(ServiceSample sample) {
        return sample.services().stream()
                .sorted(Comparator.comparingLong((ServiceUsage service) -> -Math.max(
                                0, service.times().perSecondOf(sample.spanMs()).behindBatchMs()))
                        .thenComparingLong(service -> -service.times().cpuMs())
                        .thenComparing(ServiceUsage::name))
                .map(service -> of(service, sample.spanMs()))
                .toList();
    }

    public static ServiceView of(ServiceUsage service, long spanMs) {
        ServiceTimes rates = service.times().perSecondOf(spanMs);
        return new ServiceView(
                service.name(),
                service.admitted(),
                Output.known(rates.cpuMs()),
                Output.known(service.memoryBytes()),
                Output.known(service.neededBytes()),
                Output.known(rates.throttledMs()),
                Output.known(rates.cpuStallMs()),
                Output.known(rates.memoryStallMs()),
                Output.known(rates.ioStallMs()),
                Output.known(rates.behindBatchMs()),
                Output.known(service.totalBehindBatchMs()));
    }

    public static Table tableOf(List<ServiceView> services) {
        var table = new Table(
                "SERVICE", "CPU", "NEEDS", "THROTTLED", "STALL", "MEM-STALL", "IO-STALL", "BEHIND-BATCH", "IN-ALL");
        services.forEach(service -> table.row(
                service.name,
                Cells.cpus(service.cpuMillis),
                Cells.bytes(service.neededMemoryBytes),
                Cells.percent(service.throttledPermille),
                Cells.percent(service.cpuStallPermille),
                Cells.percent(service.memoryStallPermille),
                Cells.percent(service.ioStallPermille),
                Cells.percent(service.behindBatchPermille),
                Cells.seconds(service.totalBehindBatchMs)));
        return table;
    }
}
