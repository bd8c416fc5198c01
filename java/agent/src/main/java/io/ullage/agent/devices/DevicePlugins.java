package io.ullage.agent.devices;

import io.grpc.Context;
import io.ullage.agent.state.EventLog;
import io.ullage.agent.transport.UnixTransport;
import io.ullage.core.failure.Failure;
import io.ullage.core.placement.Devices;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.Grant;
import io.ullage.core.workload.Resources;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.Stream;
import org.agrona.CloseHelper;

/** The device plugins that have registered, and what they offer. Thread-safe, and never blocks. */
public final class DevicePlugins implements AutoCloseable {
    public static final String VERSION = "v1beta1";

    private static final int MAX_RESOURCES = 256;

    /** A plugin did not do what it was asked. */
    public static final class Unanswered extends RuntimeException {
        Unanswered(String message) {
            super(message);
        }
    }

    private final UnixTransport transport;
    private final EventLog events;
    private final Map<String, DevicePluginClient> plugins = new ConcurrentHashMap<>();
    private final Map<String, List<Devices.Offer>> offers = new ConcurrentHashMap<>();

    public DevicePlugins(UnixTransport transport, EventLog events) {
        this.transport = transport;
        this.events = events;
    }

    /** A plugin that has gone leaves its devices here, unhealthy. */
    public Map<String, List<Devices.Offer>> offers() {
        return Map.copyOf(offers);
    }

    /** The offers, with nobody to ask. */
    public Devices devices() {
        return new Devices(offers(), Devices.NONE.preferred());
    }

    /** Completes once the plugin has answered. It then takes the place of any other of the same resource. */
    CompletableFuture<Void> connect(String resource, Path socket) {
        if (!Resources.isExtended(resource) || !Resources.isDevice(resource)) {
            throw Failure.badInput(
                    "'" + resource + "' is not a name for a device plugin's resource; give one like example.com/gpu");
        }
        if (offers.size() >= MAX_RESOURCES && !offers.containsKey(resource)) {
            throw Failure.failed("there are " + MAX_RESOURCES + " device resources already");
        }
        var plugin = new DevicePluginClient(resource, socket, transport);
        return plugin.greet().whenComplete((unused, error) -> {
            if (error != null) {
                plugin.close();
            } else {
                CloseHelper.close(plugins.put(resource, plugin));
                // Outside the call that registered it, or the stream would end with that.
                Context.ROOT.run(() -> plugin.watch(list -> onList(plugin, list), () -> drop(plugin)));
            }
        });
    }

    private synchronized void onList(DevicePluginClient plugin, List<Devices.Offer> list) {
        if (plugin.equals(plugins.get(plugin.resource)) && !list.equals(offers.put(plugin.resource, list))) {
            long healthy = list.stream().filter(Devices.Offer::healthy).count();
            String text = "%s has %s, %d of them healthy"
                    .formatted(plugin.resource, Amounts.count(list.size(), "device"), healthy);
            events.add(Event.Kind.OFFERED, null, text);
        }
    }

    /** The end of an old stream says nothing about the next one. */
    private synchronized void drop(DevicePluginClient plugin) {
        plugin.close();
        if (plugins.remove(plugin.resource, plugin)) {
            offers.computeIfPresent(
                    plugin.resource,
                    (resource, list) -> list.stream()
                            .map(offer -> new Devices.Offer(offer.device(), false))
                            .toList());
            events.add(
                    Event.Kind.OFFERED,
                    null,
                    "the plugin of " + plugin.resource
                            + " has gone, so its devices count as unhealthy; their pods keep them");
        }
    }

    void disconnect(String resource, Path socket) {
        Optional.ofNullable(plugins.get(resource))
                .filter(plugin -> plugin.socket.equals(socket))
                .ifPresent(this::drop);
    }

    public boolean hasPreferences(String resource) {
        return Optional.ofNullable(plugins.get(resource))
                .filter(DevicePluginClient::hasPreferences)
                .isPresent();
    }

    public CompletableFuture<List<String>> prefer(Devices.Question question) {
        return ask(question.resource(), plugin -> plugin.prefer(question));
    }

    /**
     * The same allocations, with an answer for every lease that had none. The plugins are asked one call at a time, and
     * notified if a command is about to start.
     */
    public CompletableFuture<List<Allocation>> allocate(List<Allocation> allocations) {
        Map<Grant.Lease, Grant.Lease> answered = new ConcurrentHashMap<>();
        CompletableFuture<?> asked = CompletableFuture.completedFuture(null);
        for (Grant.Lease lease : allocations.stream()
                .flatMap(allocation -> allocation.grant().leases())
                .filter(lease -> lease.answer() == null)
                .distinct()
                .toList()) {
            asked = asked.thenCompose(unused -> ask(lease.resource(), plugin -> plugin.allocate(lease)))
                    .thenAccept(answer -> answered.put(lease, answer));
        }
        for (Allocation command : allocations.stream()
                .filter(allocation -> allocation.process() != null)
                .toList()) {
            asked = asked.thenCompose(unused -> preStart(Grant.Share.NONE.withLeases(
                    command.grant().leases().filter(answered::containsKey).toList())));
        }
        return asked.thenApply(unused -> answered.isEmpty()
                ? allocations
                : allocations.stream()
                        .map(allocation -> allocation.with(allocation
                                .grant()
                                .withShares(share -> share.withLeases(share.leases().stream()
                                        .map(lease -> answered.getOrDefault(lease, lease))
                                        .toList()))))
                        .toList());
    }

    /** A plugin that is away is not waited for. */
    public CompletableFuture<Void> preStart(Grant.Share share) {
        return CompletableFuture.allOf(share.leases().stream()
                .flatMap(lease ->
                        Stream.ofNullable(plugins.get(lease.resource())).map(plugin -> plugin.preStart(lease)))
                .toArray(CompletableFuture<?>[]::new));
    }

    private <T> CompletableFuture<T> ask(String resource, Function<DevicePluginClient, CompletableFuture<T>> question) {
        DevicePluginClient plugin = plugins.get(resource);
        return plugin == null
                ? CompletableFuture.failedFuture(
                        new Unanswered("the plugin of " + resource + " has gone; start it again"))
                : question.apply(plugin);
    }

    @Override
    public void close() {
        List<DevicePluginClient> all = List.copyOf(plugins.values());
        plugins.clear();
        CloseHelper.closeAll(all);
    }
}
