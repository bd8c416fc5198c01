package io.ullage.core.workload;

import io.ullage.core.failure.Failure;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** How people name a workload: {@code NAMESPACE/NAME}, or just {@code NAME}. */
public final class WorkloadNames {
    public static final Pattern UNPRINTABLE = Pattern.compile("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}]");

    private WorkloadNames() {}

    public static boolean matches(String fullName, String given) {
        return fullName.equals(given)
                || fullName.substring(fullName.indexOf('/') + 1).equals(given);
    }

    /** The one that is meant, if there is any. A name that is in several namespaces is an error. */
    public static <T> Optional<T> oneOf(Stream<T> candidates, Function<T, String> fullName, String given) {
        List<T> found = candidates
                .filter(candidate -> matches(fullName.apply(candidate), given))
                .toList();
        if (found.size() > 1) {
            throw Failure.badInput("'" + given + "' could be any of "
                    + found.stream().map(fullName).toList() + "; give the namespace too");
        }
        return found.stream().findFirst();
    }

    /** Names come from users and from the kernel. They must not move the cursor or forge a line. */
    public static String harmless(String text) {
        return UNPRINTABLE.matcher(text).replaceAll("?");
    }

    public static Failure unknown(String given) {
        return Failure.failed("there is no workload '" + given
                + "'; 'ullage get' lists them, and 'ullage events' says what became of it");
    }
}
