package io.ullage.core.job;

import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The latest jobs that have ended, oldest first. It is bounded, and for one thread. */
public final class JobHistory {
    public static final int KEPT = 2000;
    private static final int NAMES_KEPT = 200;

    /** The last runs of a name, which a backlog of other jobs must not push out. */
    public record Named(
            JobRecord latest,
            @Nullable JobRecord previous,
            @Nullable JobRecord success) {
        Stream<JobRecord> records() {
            return Stream.of(success, previous, latest).filter(Objects::nonNull);
        }
    }

    private final Map<String, JobRecord> recent = new LinkedHashMap<>();
    private final Map<String, Named> byName = new LinkedHashMap<>();

    public void add(JobRecord ended) {
        recent.remove(ended.uid());
        recent.put(ended.uid(), ended);
        if (recent.size() > KEPT) {
            recent.remove(recent.keySet().iterator().next());
        }
        if (ended.identity().named() && ended.identity().kind() == JobIdentity.Kind.BATCH) {
            addNamed(ended);
        }
    }

    private void addNamed(JobRecord ended) {
        Named earlier = byName.remove(ended.identity().fullName());
        JobRecord success = ended.state() == JobState.SUCCEEDED ? ended : earlier == null ? null : earlier.success();
        byName.put(ended.identity().fullName(), new Named(ended, earlier == null ? null : earlier.latest(), success));
        if (byName.size() > NAMES_KEPT) {
            // A name that was used once goes before one that comes every night.
            byName.remove(byName.entrySet().stream()
                    .limit(NAMES_KEPT)
                    .filter(name -> name.getValue().previous() == null)
                    .findFirst()
                    .orElse(byName.entrySet().iterator().next())
                    .getKey());
        }
    }

    public Optional<JobRecord> find(String uid) {
        return Optional.ofNullable(recent.get(uid));
    }

    public List<Named> names() {
        return List.copyOf(byName.values());
    }

    public List<JobRecord> records() {
        Stream<JobRecord> older = byName.values().stream()
                .flatMap(Named::records)
                .filter(record -> !recent.containsKey(record.uid()))
                .distinct()
                .sorted(Comparator.comparing(JobRecord::since));
        return Stream.concat(older, recent.values().stream()).toList();
    }
}
