package io.ullage.kubernetes.dra;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import io.ullage.agent.conductor.Snapshot;
import io.ullage.core.failure.Failure;
import io.ullage.core.node.Node;
import io.ullage.core.topology.IdSet;
import io.ullage.core.zones.ZoneReportBuilder;
import io.ullage.kubeclient.ApiServer;
import io.ullage.kubeclient.Watch;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** The ResourceSlices of the driver for exclusive CPUs. A device is a whole core, since a claim holds only 32. */
public final class CpuResourceSlices implements Watch.Listener {
    public static final String DRIVER = "cpu.ullage.io";
    public static final String API = "/apis/resource.k8s.io/v1";

    private static final String PATH = API + "/resourceslices";

    private static final String DEVICE_PREFIX = "core-";
    private static final int MAX_DEVICES = 128;

    private final ApiServer api;
    private final UnaryOperator<ObjectNode> ownedByNode;
    private final String node;
    private volatile @Nullable List<IdSet> published;

    public CpuResourceSlices(ApiServer api, UnaryOperator<ObjectNode> ownedByNode, String node) {
        this.api = api;
        this.ownedByNode = ownedByNode;
        this.node = node;
    }

    public Watch.Kind kind() {
        return Watch.Kind.ofCluster(
                "resource.k8s.io", "v1", "resourceslices", Map.of("spec.nodeName", node, "spec.driver", DRIVER));
    }

    @Override
    public void changed(JsonNode object) {}

    /** A kubelet that starts deletes all the slices of its node. */
    @Override
    public void gone(String uid, String name) {
        published = null;
    }

    static Optional<IdSet> cpusOf(String device, Node machine) {
        return machine.cpus().cores().stream()
                .filter(core -> device.equals(DEVICE_PREFIX + core.first()))
                .findFirst();
    }

    /** A core that a dedicated pod holds is left out. One that a claim holds stays, as the scheduler counts those. */
    public void publish(Snapshot snapshot) {
        Node machine = snapshot.node();
        IdSet offered =
                machine.settings().placement().staticCpus() ? ZoneReportBuilder.offeredCpus(machine) : IdSet.EMPTY;
        IdSet free = offered.minus(IdSet.unionOf(snapshot.allocations().stream()
                .map(allocation -> allocation.grant().cpus())));
        List<IdSet> cores =
                machine.cpus().cores().stream().filter(free::containsAll).toList();
        if (cores.equals(published)) {
            return;
        }
        published = cores;
        try {
            List<List<IdSet>> parts = Lists.partition(machine.cpus().cores(), MAX_DEVICES);
            long generation = System.currentTimeMillis();
            for (int i = 0; i < parts.size(); i++) {
                List<IdSet> listed =
                        parts.get(i).stream().filter(cores::contains).toList();
                api.keep(PATH, slice(i, parts.size(), generation, listed, machine))
                        .require("publish the ResourceSlices");
            }
        } catch (Failure e) {
            published = null;
            throw e;
        }
    }

    private ObjectNode slice(int index, int count, long generation, List<IdSet> cores, Node machine) {
        ObjectNode slice =
                ApiServer.object().put("apiVersion", "resource.k8s.io/v1").put("kind", "ResourceSlice");
        String stem = node.substring(0, Math.min(200, node.length())).replaceFirst("[-.]+$", "");
        slice.putObject("metadata").put("name", stem + "-" + DRIVER + "-" + index);
        ObjectNode spec = slice.putObject("spec").put("driver", DRIVER).put("nodeName", node);
        spec.putObject("pool").put("name", node).put("generation", generation).put("resourceSliceCount", count);
        ArrayNode devices = spec.putArray("devices");
        for (IdSet core : cores) {
            ObjectNode attributes = devices.addObject()
                    .put("name", DEVICE_PREFIX + core.first())
                    .putObject("attributes");
            attributes.putObject("cpus").put("string", core.toString());
            attributes.putObject("threads").put("int", core.size());
            attributes
                    .putObject("socket")
                    .put("int", Iterables.indexOf(machine.cpus().sockets(), core::intersects));
            machine.machine().topology().numaNodes().stream()
                    .filter(numa -> numa.cpus().intersects(core))
                    .findFirst()
                    .ifPresent(numa -> attributes.putObject("numaNode").put("int", numa.id()));
        }
        return ownedByNode.apply(slice);
    }

    public static void withdraw(ApiServer api, String node) {
        ApiServer.Reply reply =
                api.delete(PATH + "?fieldSelector=spec.nodeName%3D" + node + ",spec.driver%3D" + DRIVER);
        if (!reply.isGone()) {
            reply.require("delete the ResourceSlices");
        }
    }
}
