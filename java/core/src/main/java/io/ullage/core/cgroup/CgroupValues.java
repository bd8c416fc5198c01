package io.ullage.core.cgroup;

import io.ullage.core.topology.IdSet;
import java.util.EnumMap;
import java.util.Map;
import java.util.Optional;

/**
 * The values of one cgroup. Whatever is absent or empty is left as it is.
 *
 * @param hugePageLimits in bytes, by the size of a page
 */
public record CgroupValues(Map<CgroupSetting, Long> numbers, Map<Long, Long> hugePageLimits, IdSet cpus, IdSet mems) {
    public static final CgroupValues NONE = new CgroupValues(Map.of(), Map.of(), IdSet.EMPTY, IdSet.EMPTY);

    /** For a cgroup among the machine's own, where one CPU's worth must weigh what a default one does. */
    public static CgroupValues weighing(long millicores) {
        long shares = CpuUnits.shares(millicores);
        return NONE.with(CgroupSetting.CPU_SHARES, shares)
                .with(CgroupSetting.CPU_WEIGHT, CpuUnits.curvedWeight(shares));
    }

    /** For a pod or a class, whose siblings are all Ullage's and are weighed in proportion. */
    static CgroupValues sharing(long millicores) {
        long shares = CpuUnits.shares(millicores);
        return NONE.with(CgroupSetting.CPU_SHARES, shares)
                .with(CgroupSetting.CPU_WEIGHT, CpuUnits.linearWeight(shares));
    }

    public Optional<Long> get(CgroupSetting control) {
        return Optional.ofNullable(numbers.get(control));
    }

    /** Empty if it is absent or unlimited. */
    public Optional<Long> limit(CgroupSetting control) {
        return get(control).filter(value -> value != CgroupSetting.UNLIMITED);
    }

    public CgroupValues with(CgroupSetting control, long value) {
        Map<CgroupSetting, Long> changed = new EnumMap<>(CgroupSetting.class);
        changed.putAll(numbers);
        changed.put(control, value);
        return new CgroupValues(changed, hugePageLimits, cpus, mems);
    }

    /** Kubernetes takes an amount of 0 for none. */
    CgroupValues withPositive(CgroupSetting control, long value) {
        return value > 0 ? with(control, value) : this;
    }

    CgroupValues withHugePages(Map<Long, Long> limits) {
        return new CgroupValues(numbers, limits, cpus, mems);
    }

    CgroupValues on(IdSet someCpus, IdSet someMems) {
        return new CgroupValues(numbers, hugePageLimits, someCpus, someMems);
    }

    /** With a new cgroup's value for each number that is absent, so that a limit which has gone is lifted. */
    CgroupValues completed() {
        Map<CgroupSetting, Long> all = new EnumMap<>(CgroupSetting.class);
        for (CgroupSetting control : CgroupSetting.values()) {
            all.put(control, numbers.getOrDefault(control, control.initial));
        }
        return new CgroupValues(all, hugePageLimits, cpus, mems);
    }
}
