package io.ullage.formats.manifest;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.LongStream;

/** Gives each pod of some objects a name that no other has. The same objects get the same names each time. */
final class PodNames {
    private final Set<String> taken = new HashSet<>();
    private final IdentityHashMap<ManifestWorkload, List<String>> names = new IdentityHashMap<>();

    /** Every object that can have its usual names gets them, before any other is given a longer one. */
    PodNames(List<ManifestWorkload> workloads, Consumer<String> notes) {
        List<ManifestWorkload> displaced = new ArrayList<>();
        for (ManifestWorkload workload : workloads.stream()
                .sorted(Comparator.comparing(ManifestWorkload::generated).thenComparing(ManifestWorkload::kind))
                .toList()) {
            if (!claim(workload, "")) {
                displaced.add(workload);
            }
        }
        int lastNumber = 1;
        for (ManifestWorkload workload : displaced) {
            String suffix = "-" + workload.kind().label.toLowerCase(Locale.ROOT);
            boolean named = claim(workload, suffix);
            while (!named) {
                named = claim(workload, suffix + ++lastNumber);
            }
            if (!workload.generated()) {
                notes.accept("%s: the pods of the %s '%s' start at '%s', since another object has a name of theirs"
                        .formatted(
                                workload.place(),
                                workload.kind().label,
                                workload.template().name(),
                                of(workload).get(0)));
            }
        }
    }

    List<String> of(ManifestWorkload workload) {
        return names.getOrDefault(workload, List.of());
    }

    /** Only a StatefulSet's first pod shows its number. */
    private boolean claim(ManifestWorkload workload, String suffix) {
        long first = workload.count().first();
        List<String> wanted = LongStream.range(first, first + workload.count().pods())
                .mapToObj(number -> joined(
                        workload.template().name(),
                        number == 0 && workload.kind() != WorkloadKind.STATEFUL_SET ? suffix : suffix + "-" + number))
                .toList();
        List<String> fullNames = wanted.stream()
                .map(name -> workload.template().namespace() + "/" + name)
                .distinct()
                .toList();
        if (fullNames.size() < wanted.size() || fullNames.stream().anyMatch(taken::contains)) {
            return false;
        }
        taken.addAll(fullNames);
        names.put(workload, wanted);
        return true;
    }

    private static String joined(String stem, String ending) {
        return stem.substring(0, Math.min(stem.length(), ManifestWorkload.MAX_NAME_CHARS - ending.length())) + ending;
    }
}
