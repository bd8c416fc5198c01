package io.ullage.core.settings;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Who may ask for what.
 *
 * @param systemNamespaces those that may have the system level
 * @param batchGroup the Unix group whose members may start batch work; null for none
 */
public record AccessSettings(
        List<String> systemNamespaces, @Nullable String batchGroup, int maxWorkloadsPerUser) {
    public static final AccessSettings DEFAULTS = new AccessSettings(List.of("kube-system"), null, 16);
}
