package io.ullage.cli.replay;

import io.ullage.core.advisor.Headroom;
import io.ullage.core.nodesample.NodeSample;
import io.ullage.core.nodesample.ServiceSample;
import io.ullage.core.nodesample.ServiceTimes;
import io.ullage.core.nodesample.ServiceUsage;
import io.ullage.core.nodesample.WorkloadUsage;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.sampling.Field;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** The page's series, in a bounded number of points: when there are too many, neighbours are averaged. */
final class Timeline {
    private static final int MAX_POINTS = 2000;
    private static final double GIB = 1024.0 * Amounts.MIB;

    /** As the page's script knows them. */
    private static final List<String> SERIES = List.of(
            "time",
            "services",
            "unmanaged",
            "batch",
            "loan",
            "headroom",
            "stall",
            "memoryStall",
            "servicesGi",
            "batchGi",
            "loanGi",
            "headroomGi");

    /** Each is sums, and then how many samples are in them. */
    private List<double[]> points = new ArrayList<>();

    private int samplesPerPoint = 1;

    /** The units that Ullage did not start count as services, and so not as other processes. */
    void add(NodeSample sample, ServiceSample services, Headroom headroom) {
        List<ServiceUsage> units = services.services().stream()
                .filter(service -> !service.admitted())
                .toList();
        List<ServiceTimes> rates = units.stream()
                .map(unit -> unit.times().perSecondOf(services.spanMs()))
                .toList();
        long unmanaged = Math.max(0, sample.unmanagedMillicores());
        long ofUnits = Math.min(unmanaged, known(rates, ServiceTimes::cpuMs).sum());
        double[] values = {
            sample.unixMs() / 1e3,
            (sample.total(false, WorkloadUsage::millicores) + ofUnits) / 1e3,
            (unmanaged - ofUnits) / 1e3,
            sample.total(true, WorkloadUsage::millicores) / 1e3,
            sample.lent().millicores() / 1e3,
            headroom.millicores() / 1e3,
            known(rates, ServiceTimes::cpuStallMs).reduce(sample.worst(false, WorkloadUsage::stallPermille), Math::max)
                    / 10.0,
            known(rates, ServiceTimes::memoryStallMs)
                            .reduce(sample.worst(false, WorkloadUsage::memoryStallPermille), Math::max)
                    / 10.0,
            (sample.total(false, WorkloadUsage::unreclaimableBytes)
                            + known(units, ServiceUsage::neededBytes).sum())
                    / GIB,
            sample.total(true, WorkloadUsage::unreclaimableBytes) / GIB,
            sample.lent().memoryBytes() / GIB,
            headroom.memoryBytes() / GIB,
            1
        };
        if (!points.isEmpty() && points.get(points.size() - 1)[SERIES.size()] < samplesPerPoint) {
            merge(points.get(points.size() - 1), values);
            return;
        }
        if (points.size() == MAX_POINTS) {
            List<double[]> fine = points;
            points = new ArrayList<>();
            for (int i = 0; i < fine.size(); i += 2) {
                points.add(merge(fine.get(i), fine.get(i + 1)));
            }
            samplesPerPoint *= 2;
        }
        points.add(values);
    }

    private static <T> LongStream known(List<T> all, ToLongFunction<T> figure) {
        return all.stream().mapToLong(figure).filter(value -> value != Field.UNKNOWN);
    }

    private static double[] merge(double[] sums, double[] more) {
        Arrays.setAll(sums, i -> sums[i] + more[i]);
        return sums;
    }

    /** In the order of the wall clock, which may have been set back. */
    Map<String, double[]> series() {
        List<double[]> ordered = points.stream()
                .sorted(Comparator.comparingDouble(sums -> sums[0] / sums[SERIES.size()]))
                .toList();
        Map<String, double[]> series = new LinkedHashMap<>();
        IntStream.range(0, SERIES.size())
                .forEach(i -> series.put(
                        SERIES.get(i),
                        ordered.stream()
                                .mapToDouble(sums -> Math.round(1000 * sums[i] / sums[SERIES.size()]) / 1e3)
                                .toArray()));
        return series;
    }
}
