package io.ullage.formats.state;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.Resources;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Admissions and releases, in order. */
public final class AllocationFormat extends LogFormat<AllocationFormat.Entry> {
    /** @param allocation what the pod holds from now on; null once it is released */
    public record Entry(String uid, @Nullable Allocation allocation) {}

    public AllocationFormat() {
        super("ullage-allocations", 1);
    }

    @Override
    void write(Entry entry, ObjectNode json) {
        Allocation allocation = entry.allocation();
        json.put("kind", allocation == null ? "released" : "admitted").put("uid", entry.uid());
        if (allocation == null) {
            return;
        }
        Pod pod = allocation.pod();
        json.put("namespace", pod.namespace())
                .put("name", pod.name())
                .put("level", pod.level().label())
                .put("priority", pod.priority())
                .put("graceMillis", pod.grace().toMillis());
        ArrayNode containers = json.putArray("containers");
        for (Container container : pod.containers()) {
            ObjectNode item = containers.addObject().put("name", container.name());
            container.requests().toText().forEach(item.putObject("requests")::put);
            container.limits().toText().forEach(item.putObject("limits")::put);
        }
        if (allocation.process() != null) {
            writeProcess(allocation.process(), json);
        }
    }

    @Override
    Entry read(JsonNode json) {
        String uid = json.required("uid").asText();
        if (json.required("kind").asText().equals("released")) {
            return new Entry(uid, null);
        }
        List<Container> containers = json.required("containers")
                .valueStream()
                .map(item -> new Container(
                        item.required("name").asText(),
                        Resources.parse(strings(item.required("requests"))),
                        Resources.parse(strings(item.required("limits")))))
                .toList();
        var pod = new Pod(
                uid,
                json.required("namespace").asText(),
                json.required("name").asText(),
                Level.labelled(json.required("level").asText()),
                json.required("priority").asInt(),
                Duration.ofMillis(json.required("graceMillis").asLong()),
                containers);
        return new Entry(uid, new Allocation(pod, json.has("process") ? readProcess(json) : null));
    }
}
