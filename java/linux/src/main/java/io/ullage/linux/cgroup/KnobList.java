package io.ullage.linux.cgroup;

import io.ullage.core.cgroup.CgroupSetting;
import io.ullage.core.cgroup.CgroupValues;
import io.ullage.core.quantity.Quantity;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;

/** Collects the knobs of one cgroup. A value that is absent, or a file that this kernel lacks, makes none. */
final class KnobList {
    private final Cgroup cgroup;
    private final CgroupValues values;
    private final List<Knob> knobs = new ArrayList<>();

    KnobList(Cgroup cgroup, CgroupValues values) {
        this.cgroup = cgroup;
        this.values = values;
    }

    /** @param unlimited how this file spells that */
    void addNumber(CgroupSetting control, Controller controller, String name, String unlimited) {
        add(
                control,
                controller,
                name,
                (file, value) -> Knob.of(file, value == CgroupSetting.UNLIMITED ? unlimited : value));
    }

    void add(CgroupSetting control, Controller controller, String name, BiFunction<Path, Long, Knob> knob) {
        values.get(control).ifPresent(value -> add(controller, name, file -> knob.apply(file, value)));
    }

    void add(Controller controller, String name, Function<Path, Knob> knob) {
        cgroup.optionalFile(controller, name).map(knob).ifPresent(knobs::add);
    }

    /** The limit on reservations makes an mmap fail, where the other alone would let it end in SIGBUS. */
    void addHugePages(String suffix) {
        values.hugePageLimits().forEach((page, bytes) -> {
            String size = Quantity.ofBytes(page).toString().replace('i', 'B');
            for (String twin : List.of(".", ".rsvd.")) {
                add(Controller.HUGETLB, "hugetlb." + size + twin + suffix, file -> Knob.of(file, bytes - bytes % page));
            }
        });
    }

    List<Knob> toList() {
        return knobs;
    }
}
