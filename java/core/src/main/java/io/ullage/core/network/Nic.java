package io.ullage.core.network;

import io.ullage.core.topology.IdSet;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * An interface that bandwidth can be booked on. A bond is one, and its members are not.
 *
 * @param namespaceFile null for the agent's own network namespace
 * @param numaNodes empty if they are not known
 * @param speedMbps null if it is not known
 * @param carried the interfaces that send through it, such as its VLANs
 * @param addresses its own and theirs; null on a recorded machine, which has none
 */
public record Nic(
        String name,
        @Nullable String namespaceFile,
        IdSet numaNodes,
        @Nullable Integer speedMbps,
        boolean up,
        List<String> carried,
        @Nullable List<String> addresses) {
    /** {@code NAME}, or {@code NAMESPACE/NAME}, since two namespaces may use one name. */
    public String id() {
        return idOf(namespaceFile, name);
    }

    public static String idOf(@Nullable String namespaceFile, String name) {
        return namespaceFile == null ? name : namespaceFile.substring(namespaceFile.lastIndexOf('/') + 1) + "/" + name;
    }

    /** Why nothing can be booked on it, if nothing can. */
    public Optional<String> defect() {
        if (!up) {
            return Optional.of("it is down");
        }
        if (addresses != null && addresses.isEmpty()) {
            return Optional.of("it has no address");
        }
        return speedMbps == null
                ? Optional.of("its speed is unknown; set speedMbps for it under network.nics")
                : Optional.empty();
    }
}
