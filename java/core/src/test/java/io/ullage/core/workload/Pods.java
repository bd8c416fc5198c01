package io.ullage.core.workload;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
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
                PodResources.of(
                        Container.of("main", Container.Role.APP, Resources.parse(requests), Resources.parse(limits))));
    }

    /**
     * @param containers such as {@code init cpu=2 + cpu=1/2 memory=1Gi/}: each amount is request/limit, or one for
     *     both. {@code pod} and {@code overhead} stand for the pod's own amounts. Containers are named c0, c1 and so on
     */
    public static PodResources demand(String containers) {
        List<Container> all = new ArrayList<>();
        Map<String, List<Resources>> own = new HashMap<>(
                Map.of("pod", List.of(Resources.NONE, Resources.NONE), "overhead", List.of(Resources.NONE)));
        for (String part : containers.split("\\+")) {
            String[] words = part.strip().split(" +");
            Map<String, String> requests = new HashMap<>();
            Map<String, String> limits = new HashMap<>();
            Arrays.stream(words)
                    .filter(word -> word.contains("="))
                    .map(word -> word.split("="))
                    .forEach(pair -> {
                        String[] amounts = pair[1].split("/", -1);
                        requests.put(pair[0], amounts[0]);
                        limits.put(pair[0], amounts[amounts.length - 1]);
                    });
            requests.values().removeIf(String::isEmpty);
            limits.values().removeIf(String::isEmpty);
            if (own.replace(words[0], List.of(Resources.parse(requests), Resources.parse(limits))) == null) {
                all.add(Container.of(
                        "c" + all.size(),
                        Container.Role.labelled(words[0].contains("=") ? "app" : words[0]),
                        Resources.parse(requests),
                        Resources.parse(limits)));
            }
        }
        return PodResources.of(
                all,
                own.get("pod").get(0),
                own.get("pod").get(1),
                own.get("overhead").get(0));
    }

    public static Pod pod(String name, Level level, String containers) {
        return new Pod("uid-" + name, "default", name, level, 0, Duration.ZERO, demand(containers));
    }

    public static Pod pod(String name, String containers) {
        return pod(name, null, containers);
    }
}
