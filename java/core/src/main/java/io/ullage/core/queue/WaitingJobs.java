package io.ullage.core.queue;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The jobs that wait, in lanes. What holds up the first of a lane tends to hold up the rest, so a round of the policy
 * looks at only a few of each, however many wait. For one thread.
 */
public final class WaitingJobs {
    private record Lane(
            boolean borrows,
            int user,
            boolean takesCpuSlot,
            @Nullable String outer) {
        static Lane of(QueuedJob job) {
            return new Lane(job.borrows(), job.user(), job.takesCpuSlot(), job.outer());
        }
    }

    private final Map<Lane, NavigableSet<QueuedJob>> lanes = new LinkedHashMap<>();
    private int size;

    public void add(QueuedJob job) {
        size += lanes.computeIfAbsent(Lane.of(job), lane -> new TreeSet<>(QueuedJob.BY_PRIORITY_THEN_AGE))
                        .add(job)
                ? 1
                : 0;
    }

    public void remove(QueuedJob job) {
        lanes.computeIfPresent(Lane.of(job), (lane, jobs) -> {
            size -= jobs.remove(job) ? 1 : 0;
            return jobs.isEmpty() ? null : jobs;
        });
    }

    public int size() {
        return size;
    }

    /** Returns the first jobs of each lane, of batch or of the services. */
    List<Deque<QueuedJob>> fronts(boolean borrows, int count) {
        return lanes.entrySet().stream()
                .filter(lane -> lane.getKey().borrows() == borrows)
                .<Deque<QueuedJob>>map(
                        lane -> lane.getValue().stream().limit(count).collect(Collectors.toCollection(ArrayDeque::new)))
                .toList();
    }

    public boolean hasAnyOf(int user) {
        return lanes.keySet().stream().anyMatch(lane -> lane.user() == user);
    }
}
