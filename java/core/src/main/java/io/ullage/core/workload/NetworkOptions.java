package io.ullage.core.workload;

import io.ullage.core.failure.Failure;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a pod says of its network, beyond the bandwidth.
 *
 * @param mustAlign whether only a NIC on the socket of its other resources will do
 * @param classId a label for other tools; null for that of its level
 * @param addresses those of a pod that has a network namespace of its own
 */
public record NetworkOptions(
        Namespace namespace, boolean mustAlign, @Nullable Long classId, List<String> addresses) {
    public static final NetworkOptions NONE = new NetworkOptions(Namespace.ANY, false, null, List.of());

    private static final int MAX_ADDRESSES = 8;
    private static final String OCTET = "(25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)";
    private static final String GROUPS = "(\\p{XDigit}{1,4}(:\\p{XDigit}{1,4})*)?";

    /** Which network namespaces its NIC may be in. The labels are Katalyst's. */
    public enum Namespace implements Labelled {
        ANY,
        HOST_NS,
        HOST_NS_PREFERRED,
        ANTI_HOST_NS,
        ANTI_HOST_NS_PREFERRED;

        public static Namespace labelled(String label) {
            return Arrays.stream(values())
                    .filter(each -> each.label().equals(label))
                    .findFirst()
                    .orElseThrow(() -> Failure.badInput("there is no namespace type '" + label + "'; choose from "
                            + Arrays.stream(values()).map(Namespace::label).toList()));
        }

        public boolean isStrict() {
            return this == HOST_NS || this == ANTI_HOST_NS;
        }

        public boolean prefers(boolean inHostNamespace) {
            return this == ANY || inHostNamespace == (this == HOST_NS || this == HOST_NS_PREFERRED);
        }
    }

    public NetworkOptions {
        addresses = addresses.stream()
                .map(NetworkOptions::requireAddress)
                .distinct()
                .toList();
        if (addresses.size() > MAX_ADDRESSES) {
            throw Failure.badInput("a pod may have " + MAX_ADDRESSES + " addresses at most; remove some");
        }
    }

    /** An address goes into a rule for the kernel, so it must be nothing else. */
    private static String requireAddress(String text) {
        long groups = Arrays.stream(text.split(":", -1))
                .filter(group -> !group.isEmpty())
                .count();
        boolean isV6 = text.length() < 40
                && (text.contains("::")
                        ? text.matches(GROUPS + "::" + GROUPS) && groups < 8
                        : text.matches(GROUPS) && groups == 8);
        if (!isV6 && !text.matches(OCTET + "(\\." + OCTET + "){3}")) {
            throw Failure.badInput("'" + text + "' is not an IP address; give one like 10.0.0.7 or fd00::7");
        }
        return text;
    }
}
