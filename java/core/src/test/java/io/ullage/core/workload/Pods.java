package io.ullage.core.workload;

import java.time.Duration;
import java.util.List;
import java.util.Map;

/** Pods for tests. */
public final class Pods {
    private Pods() {}

    public static Pod pod(
            String name, Level level, int priority, Map<String, String> requests, Map<String, String> limits) {
        return new Pod(
                "uid-" + name,
                "default",
                name,
                level,
                priority,
                Duration.ZERO,
                List.of(new Container("main", Resources.parse(requests), Resources.parse(limits))));
    }
}
