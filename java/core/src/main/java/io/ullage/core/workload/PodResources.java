package io.ullage.core.workload;

import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.Quantity;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import java.util.function.UnaryOperator;

/**
 * What a pod asks for, and what Kubernetes makes of that.
 *
 * @param containers in the order in which they start
 * @param requests at pod level, as are the {@code limits}. They replace the containers' totals
 */
public record PodResources(List<Container> containers, Resources requests, Resources limits, Resources overhead) {
    public static final int MAX_CONTAINERS = 64;
    private static final List<String> CLASS_RESOURCES = List.of(Resources.CPU, Resources.MEMORY);

    public PodResources {
        containers = List.copyOf(containers);
    }

    public static PodResources of(Container only) {
        return new PodResources(List.of(only), Resources.NONE, Resources.NONE, Resources.NONE);
    }

    /** A demand as it was made, checked and with the API server's defaults. */
    public static PodResources of(
            List<Container> given, Resources givenRequests, Resources limits, Resources overhead) {
        List<Container> containers = given.stream()
                .sorted(Comparator.comparing(container -> container.role() == Container.Role.APP))
                .toList();
        requireFew(containers.size());
        if (containers.stream().map(Container::name).distinct().count() != containers.size()
                || containers.stream().noneMatch(container -> container.role() == Container.Role.APP)) {
            throw Failure.badInput("a pod needs containers, each with a name of its own, and not only init containers");
        }
        var bare = new PodResources(containers, Resources.NONE, Resources.NONE, Resources.NONE);
        Resources requests = givenRequests;
        for (String resource : CLASS_RESOURCES) {
            long total = bare.request(resource);
            if (!limits.isEmpty() && !requests.has(resource) && total > 0) {
                requests = requests.with(
                        resource, resource.equals(Resources.CPU) ? Quantity.ofMillis(total) : Quantity.ofBytes(total));
            }
        }
        var demand = new PodResources(containers, requests.orElse(limits), limits, overhead);
        demand.requireSoundPodLevel();
        return demand;
    }

    public static void requireFew(int containers) {
        if (containers > MAX_CONTAINERS) {
            throw Failure.badInput("a pod may have " + MAX_CONTAINERS + " containers at most; split it");
        }
    }

    private void requireSoundPodLevel() {
        Container.requireWithin(requests, limits);
        for (String resource : requests.names()) {
            if (!resource.equals(Resources.CPU) && !Resources.isMemory(resource)) {
                throw Failure.badInput(resource + " cannot be set for a whole pod; move it to a container");
            }
            boolean overLimit = limits.has(resource)
                    && containers.stream()
                            .anyMatch(container -> container.limits().amount(resource) > limits.amount(resource));
            if (overLimit || peak(container -> container.requests().amount(resource)) > requests.amount(resource)) {
                throw Failure.badInput("the containers ask for more " + resource
                        + " than the whole pod does; raise the pod's amounts");
            }
        }
    }

    /** The most that runs at once: all that stay, or one init container with the sidecars before it. */
    public long peak(ToLongFunction<Container> amount) {
        long staying = 0;
        long peak = 0;
        for (Container container : containers) {
            long now = staying + amount.applyAsLong(container);
            peak = Math.max(peak, now);
            staying = container.isInit() ? staying : now;
        }
        return peak;
    }

    /** The effective request, which the scheduler counts. */
    public long request(String resource) {
        return overhead.amount(resource)
                + (requests.has(resource)
                        ? requests.amount(resource)
                        : peak(container -> container.requests().amount(resource)));
    }

    /** The effective limit, or 0 unless the pod or every container declares one. */
    public long limit(String resource) {
        long limit = limits.amount(resource);
        if (limit == 0 && isDeclaredByAll(resource)) {
            limit = peak(container -> container.limits().amount(resource));
        }
        return limit == 0 ? 0 : limit + overhead.amount(resource);
    }

    /** As in the kubelet, an init container or a sidecar passes on the limit of an earlier sidecar. */
    private boolean isDeclaredByAll(String resource) {
        boolean bySidecar = false;
        for (Container container : containers) {
            boolean declared = container.limits().amount(resource) > 0;
            if (!declared && (!bySidecar || container.role() == Container.Role.APP)) {
                return false;
            }
            bySidecar |= container.role() == Container.Role.SIDECAR;
        }
        return true;
    }

    /** The names of all that is requested. */
    public Set<String> names() {
        Set<String> names = new TreeSet<>(requests.names());
        names.addAll(overhead.names());
        containers.forEach(container -> names.addAll(container.requests().names()));
        return names;
    }

    public boolean hasPodLevel() {
        return !requests.isEmpty() || !limits.isEmpty();
    }

    public QosClass qosClass() {
        List<Container> judged =
                hasPodLevel() ? List.of(new Container("pod", Container.Role.APP, requests, limits)) : containers;
        boolean asks = false;
        boolean guaranteed = true;
        for (String resource : CLASS_RESOURCES) {
            long slack = 0;
            for (Container container : judged) {
                long request = container.requests().amount(resource);
                long limit = container.limits().amount(resource);
                asks |= request > 0 || limit > 0;
                guaranteed &= limit > 0;
                slack += limit - request;
            }
            guaranteed &= slack == 0;
        }
        return !asks ? QosClass.BEST_EFFORT : guaranteed ? QosClass.GUARANTEED : QosClass.BURSTABLE;
    }

    /** Whether it asks for a resource that only batch work can have. */
    public boolean borrows() {
        return request(Resources.RECLAIMED_CPU) > 0 || request(Resources.RECLAIMED_MEMORY) > 0;
    }

    /** With only some of its containers' resources. */
    public PodResources only(Predicate<String> wanted) {
        return withEach(amounts -> amounts.only(wanted));
    }

    /** With the reclaimed resources as the CPU and memory that they stand for. */
    public PodResources asBorrowed() {
        return borrows() ? withEach(Resources::asBorrowed) : this;
    }

    private PodResources withEach(UnaryOperator<Resources> change) {
        List<Container> changed = containers.stream()
                .map(each -> new Container(
                        each.name(), each.role(), change.apply(each.requests()), change.apply(each.limits())))
                .toList();
        return new PodResources(changed, requests, limits, overhead);
    }
}
