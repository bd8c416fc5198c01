package io.ullage.cli.replay;

import static java.util.Objects.requireNonNull;

import io.ullage.cli.output.Output;
import io.ullage.core.nodesample.ServiceSample;
import io.ullage.core.nodesample.ServiceTimes;
import io.ullage.core.nodesample.ServiceUsage;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.sampling.Field;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Each service's totals, and its series in a bounded number of points. A point has the highest figure of its samples.
 */
public final class ServiceTimeline {
    static final int MAX_POINTS = 360;
    /** Those that appear once there are this many are only counted. */
    static final int MAX_SERVICES = 1024;

    private static final float UNKNOWN = -1;

    /** As the page's script knows them. */
    private static final List<String> SERIES =
            List.of("cpu", "neededMi", "stall", "memoryStall", "ioStall", "behindBatch");

    /** One service over the whole recording. Unknown figures are null. */
    public record Totals(
            String name,
            @Nullable Long cpuMs,
            @Nullable Long peakNeededMemoryBytes,
            @Nullable Long cpuStallMs,
            @Nullable Long memoryStallMs,
            @Nullable Long ioStallMs,
            @Nullable Long behindBatchMs) {}

    private static final class Line {
        /** By series, and then by point. Negative where nothing is known. */
        final float[][] points = new float[SERIES.size()][MAX_POINTS];

        ServiceTimes total = ServiceTimes.UNKNOWN;
        long peakBytes = Field.UNKNOWN;

        Line() {
            Arrays.stream(points).forEach(series -> Arrays.fill(series, UNKNOWN));
        }
    }

    private final Map<String, Line> lines = new HashMap<>();
    private final long[] unixMs = new long[MAX_POINTS];
    private long samples;
    private long samplesPerPoint = 1;
    private int omitted;

    void add(ServiceSample sample) {
        if (sample.spanMs() <= 0) {
            return; // An agent's first sample has no rates.
        }
        if (samples == MAX_POINTS * samplesPerPoint) {
            halve();
        }
        int point = (int) (samples++ / samplesPerPoint);
        unixMs[point] = sample.unixMs();
        int left = sample.omitted();
        for (ServiceUsage service : sample.services()) {
            if (lines.size() < MAX_SERVICES || lines.containsKey(service.name())) {
                add(lines.computeIfAbsent(service.name(), unused -> new Line()), point, service, sample.spanMs());
            } else {
                left++;
            }
        }
        omitted = Math.max(omitted, left);
    }

    private static void add(Line line, int point, ServiceUsage service, long spanMs) {
        ServiceTimes rates = service.times().perSecondOf(spanMs);
        float[] values = {
            rates.cpuMs() / 1e3f,
            (float) service.neededBytes() / Amounts.MIB,
            rates.cpuStallMs() / 10f,
            rates.memoryStallMs() / 10f,
            rates.ioStallMs() / 10f,
            rates.behindBatchMs() / 10f
        };
        for (int i = 0; i < values.length; i++) {
            line.points[i][point] = Math.max(line.points[i][point], values[i]);
        }
        line.total = line.total.plus(service.times());
        line.peakBytes = Math.max(line.peakBytes, service.neededBytes());
    }

    private void halve() {
        for (int point = 0; point < MAX_POINTS / 2; point++) {
            unixMs[point] = unixMs[2 * point + 1];
        }
        lines.values().stream().flatMap(line -> Arrays.stream(line.points)).forEach(series -> {
            for (int point = 0; point < MAX_POINTS; point++) {
                series[point] = point < MAX_POINTS / 2 ? Math.max(series[2 * point], series[2 * point + 1]) : UNKNOWN;
            }
        });
        samplesPerPoint *= 2;
    }

    /** The most services that were left out at one time. */
    int omitted() {
        return omitted;
    }

    /** Those that waited longest behind batch come first, and then the busiest. */
    List<Totals> totals() {
        return lines.entrySet().stream()
                .sorted(Comparator.comparingLong((Map.Entry<String, Line> each) ->
                                -Math.max(0, each.getValue().total.behindBatchMs()))
                        .thenComparingLong(each -> -each.getValue().total.cpuMs())
                        .thenComparing(Map.Entry::getKey))
                .map(each -> totalsOf(each.getKey(), each.getValue()))
                .toList();
    }

    private static Totals totalsOf(String name, Line line) {
        ServiceTimes total = line.total;
        return new Totals(
                name,
                Output.known(total.cpuMs()),
                Output.known(line.peakBytes),
                Output.known(total.cpuStallMs()),
                Output.known(total.memoryStallMs()),
                Output.known(total.ioStallMs()),
                Output.known(total.behindBatchMs()));
    }

    /** In seconds. */
    double[] times() {
        return order().stream().mapToDouble(point -> unixMs[point] / 1e3).toArray();
    }

    /** Returns a service's series by their names, with -1 where nothing is known. */
    Map<String, double[]> series(String name) {
        Line line = requireNonNull(lines.get(name));
        List<Integer> order = order();
        return IntStream.range(0, SERIES.size())
                .boxed()
                .collect(Collectors.toMap(
                        SERIES::get,
                        i -> order.stream()
                                .mapToDouble(point -> line.points[i][point])
                                .map(value -> value < 0 ? UNKNOWN : Math.round(1000 * value) / 1e3)
                                .toArray()));
    }

    /** The wall clock may have been set back. */
    private List<Integer> order() {
        return IntStream.range(0, (int) ((samples + samplesPerPoint - 1) / samplesPerPoint))
                .boxed()
                .sorted(Comparator.comparingLong(point -> unixMs[point]))
                .toList();
    }
}
