package io.ullage.core.workload;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/** The part of the decision log that concerns one workload. */
public final class WorkloadEvents {
    private static final int MAX_SQUEEZES = 20;

    private WorkloadEvents() {}

    /** Its own events, and the latest squeezes of all batch work during its time as part of that. */
    public static List<Event> of(String fullName, List<Event> log) {
        List<Event> story = new ArrayList<>();
        Deque<Event> squeezes = new ArrayDeque<>();
        boolean borrowing = false;
        for (Event event : log) {
            if (fullName.equals(event.workload())) {
                story.add(event);
                borrowing = event.kind() == Event.Kind.ADMITTED
                        ? event.batch()
                        : borrowing && event.kind() != Event.Kind.RELEASED;
            } else if (borrowing
                    && event.workload() == null
                    && (event.kind() == Event.Kind.SQUEEZED || event.kind() == Event.Kind.RELAXED)) {
                story.add(event);
                squeezes.add(event);
                if (squeezes.size() > MAX_SQUEEZES) {
                    story.remove(squeezes.removeFirst());
                }
            }
        }
        return story;
    }
}
