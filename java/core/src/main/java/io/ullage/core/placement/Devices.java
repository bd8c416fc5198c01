package io.ullage.core.placement;

import io.ullage.core.workload.Device;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** What the device plugins offer, and what they say of a choice among it. */
public record Devices(Map<String, List<Offer>> offers, Function<Question, List<String>> preferred) {
    public static final Devices NONE = new Devices(Map.of(), question -> List.of());

    public record Offer(Device device, boolean healthy) {}

    /** Which {@code count} of the available devices a plugin would give. An empty answer leaves the choice open. */
    public record Question(String resource, List<String> available, List<String> mustInclude, int count) {}

    public List<Offer> of(String resource) {
        return offers.getOrDefault(resource, List.of());
    }

    public boolean isHealthy(String resource, String id) {
        return of(resource).stream()
                .anyMatch(offer -> offer.healthy() && offer.device().id().equals(id));
    }
}
