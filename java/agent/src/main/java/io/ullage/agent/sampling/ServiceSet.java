package io.ullage.agent.sampling;

import static java.util.Objects.requireNonNull;

import io.ullage.core.nodesample.ServiceNames;
import io.ullage.core.sampling.Field;
import io.ullage.core.workload.Allocation;
import io.ullage.linux.backend.WorkloadProbe;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.host.ServiceFinder;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.sampling.Meter;
import io.ullage.linux.sampling.SampleFiles;
import io.ullage.linux.sampling.Sampler;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Keeps a meter for each protected workload and unit, up to a bound. Workloads are read by the sampler anyway, so only
 * units cost any reads. For the sampler's thread.
 */
final class ServiceSet implements AutoCloseable {
    /** For each kind. Of more, those that have used the most CPU time are kept. */
    static final int MAX_SERVICES = 256;

    /** The sampler leaves the rest of the agent 1,024 descriptors at most. */
    private static final int MAX_DESCRIPTORS = 512;

    private final ServiceFinder finder;
    private final WorkloadProbe workloads;
    private final Sampler sampler = new Sampler(Math.min(MAX_DESCRIPTORS, Procfs.descriptorLimit() / 16));
    private Map<String, ServiceMeter> admittedByName = Map.of();
    private Map<String, ServiceMeter> unitsByPath = Map.of();
    private int omittedWorkloads;
    private int omittedUnits;

    ServiceSet(ServiceFinder finder, WorkloadProbe workloads) {
        this.finder = finder;
        this.workloads = workloads;
    }

    List<ServiceMeter> meters() {
        return Stream.concat(admittedByName.values().stream(), unitsByPath.values().stream())
                .toList();
    }

    int omitted() {
        return omittedWorkloads + omittedUnits;
    }

    void followWorkloads(List<Allocation> allocations, Map<String, MutableUsageRow> rows) {
        Function<Allocation, Meter> meterOf = allocation ->
                requireNonNull(rows.get(allocation.pod().fullName())).meter();
        List<Allocation> services =
                allocations.stream().filter(allocation -> !allocation.isBatch()).toList();
        Map<String, ServiceMeter> next = new LinkedHashMap<>();
        for (Allocation allocation :
                busiest(services, each -> meterOf.apply(each).value(Field.CPU_USAGE_USEC))) {
            String name = allocation.pod().fullName();
            Meter meter = meterOf.apply(allocation);
            Cgroup cgroup =
                    workloads.cgroup(allocation).map(ServiceSet::unified).orElse(null);
            ServiceMeter known = admittedByName.get(name);
            next.put(
                    name,
                    known != null && known.meter.equals(meter) && Objects.equals(known.cgroup, cgroup)
                            ? known
                            : new ServiceMeter(name, meter, true, cgroup));
        }
        admittedByName = next;
        omittedWorkloads = services.size() - next.size();
    }

    /**
     * Returns whether any has come or gone.
     *
     * @param thorough whether to look for new files of known units too, as when a controller has been switched on
     */
    boolean findUnits(boolean thorough) {
        List<String> paths = List.copyOf(finder.paths());
        List<String> kept = busiest(paths, finder::usageUsec);
        Map<String, Long> namesakes =
                kept.stream().collect(Collectors.groupingBy(ServiceNames::ofCgroup, Collectors.counting()));
        Map<String, ServiceMeter> left = new HashMap<>(unitsByPath);
        Map<String, ServiceMeter> next = new TreeMap<>();
        for (String path : kept) {
            String usual = ServiceNames.ofCgroup(path);
            String name =
                    namesakes.getOrDefault(usual, 0L) > 1 || admittedByName.containsKey(usual) ? "/" + path : usual;
            ServiceMeter known = left.get(path);
            ServiceMeter unit = known != null && known.name.equals(name)
                    ? known
                    : new ServiceMeter(name, new Meter(sampler), false, unified(finder.locate(path)));
            if (!left.remove(path, unit) || thorough) {
                unit.meter.watch(finder.sourcesOf(path));
            }
            next.put(path, unit);
        }
        left.values().forEach(gone -> gone.meter.watch(SampleFiles.NONE));
        boolean changed = !next.equals(unitsByPath);
        unitsByPath = next;
        omittedUnits = paths.size() - next.size();
        return changed;
    }

    /** All that the probe needs of a cgroup. */
    private static Cgroup unified(Cgroup cgroup) {
        return cgroup.select(Controller.UNIFIED::equals);
    }

    private static <T> List<T> busiest(List<T> all, ToLongFunction<T> usedUsec) {
        return all.size() <= MAX_SERVICES
                ? all
                : all.stream()
                        .map(each -> Map.entry(each, usedUsec.applyAsLong(each)))
                        .sorted(Map.Entry.<T, Long>comparingByValue().reversed())
                        .limit(MAX_SERVICES)
                        .map(Map.Entry::getKey)
                        .toList();
    }

    void sweepUnits() {
        sampler.sweep(true);
    }

    @Override
    public void close() {
        sampler.close();
    }
}
