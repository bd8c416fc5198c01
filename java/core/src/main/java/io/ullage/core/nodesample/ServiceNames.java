package io.ullage.core.nodesample;

import io.ullage.core.failure.Failure;
import io.ullage.core.workload.WorkloadNames;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** How the services that Ullage did not start are named, and how people may ask for one. */
public final class ServiceNames {
    private static final Pattern UNIT = Pattern.compile("[^/]+\\.(service|scope|slice)");
    private static final Pattern CONTAINER_ID = Pattern.compile("(\\p{XDigit}{12})\\p{XDigit}{52}");

    private ServiceNames() {}

    public static boolean isUnit(String name) {
        return UNIT.matcher(name).matches();
    }

    /** Returns a unit's own name, and the path of any other cgroup. */
    public static String ofCgroup(String path) {
        String last = path.substring(path.lastIndexOf('/') + 1);
        return shortened(isUnit(last) ? last : path);
    }

    /** A container's id is cut to the twelve digits that its runtime shows. */
    private static String shortened(String name) {
        return CONTAINER_ID.matcher(name).replaceAll("$1");
    }

    /**
     * Returns the name that is meant, if there is any. Several are an error. A name in full comes first. Failing that,
     * a namespace or {@code .service} may be left out, a container's id will do, and a unit stands for the instances of
     * its template: on Debian, {@code postgresql.service} runs nothing itself.
     */
    public static Optional<String> oneOf(Collection<String> names, String given) {
        return byName(names, given)
                .or(() -> byName(names, shortened(given)))
                .or(() -> unitAmong(names, shortened(given)));
    }

    private static Optional<String> byName(Collection<String> names, String given) {
        return names.contains(given)
                ? Optional.of(given)
                : WorkloadNames.oneOf(names.stream().distinct(), same -> same, given);
    }

    private static Optional<String> unitAmong(Collection<String> names, String wanted) {
        String stem = Pattern.quote(wanted.replaceFirst("\\.service$", ""));
        Pattern unit = Pattern.compile(
                stem + "(@.*)?\\.service" + (wanted.matches("\\p{XDigit}{12}") ? "|.*-" + stem + "\\.scope" : ""));
        List<String> found = names.stream()
                .distinct()
                .filter(unit.asMatchPredicate())
                .sorted()
                .toList();
        if (found.size() > 1) {
            throw Failure.badInput("'" + wanted + "' could be any of " + found + "; give one in full");
        }
        return found.stream().findFirst();
    }
}
