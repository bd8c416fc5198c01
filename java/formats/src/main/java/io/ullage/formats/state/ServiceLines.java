package io.ullage.formats.state;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.ullage.core.nodesample.ServiceSample;
import io.ullage.core.nodesample.ServiceTimes;
import io.ullage.core.nodesample.ServiceUsage;
import io.ullage.formats.state.RecordingFormat.ServiceFrame;
import io.ullage.formats.state.RecordingFormat.ServiceList;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The services in a recording: a line of names whenever they change, and a line of figures for each sample. */
final class ServiceLines {
    private static final String NUMBER = "serviceList";
    private static final int FIGURES = 9;

    record Name(String name, boolean admitted) {}

    private ServiceLines() {}

    static List<Name> namesOf(ServiceSample sample) {
        return sample.services().stream()
                .map(service -> new Name(service.name(), service.admitted()))
                .toList();
    }

    static ServiceFrame frameOf(long list, ServiceSample sample) {
        List<Long> figures = new ArrayList<>();
        for (ServiceUsage service : sample.services()) {
            ServiceTimes times = service.times();
            Collections.addAll(
                    figures,
                    service.memoryBytes(),
                    service.neededBytes(),
                    times.cpuMs(),
                    times.throttledMs(),
                    times.cpuStallMs(),
                    times.memoryStallMs(),
                    times.ioStallMs(),
                    times.behindBatchMs(),
                    service.totalBehindBatchMs());
        }
        return new ServiceFrame(list, sample.unixMs(), sample.spanMs(), sample.omitted(), figures);
    }

    static boolean belongTogether(@Nullable ServiceList list, ServiceFrame frame) {
        return list != null
                && frame.list() == list.number()
                && frame.figures().size() == FIGURES * list.names().size();
    }

    static ServiceSample sampleOf(ServiceList list, ServiceFrame frame) {
        Iterator<Long> figures = frame.figures().iterator();
        List<ServiceUsage> services = new ArrayList<>();
        for (Name each : list.names()) {
            services.add(new ServiceUsage(
                    each.name(),
                    each.admitted(),
                    figures.next(),
                    figures.next(),
                    new ServiceTimes(
                            figures.next(),
                            figures.next(),
                            figures.next(),
                            figures.next(),
                            figures.next(),
                            figures.next()),
                    figures.next()));
        }
        return new ServiceSample(frame.unixMs(), frame.spanMs(), services, frame.omitted());
    }

    static void write(ServiceList list, ObjectNode json) {
        ArrayNode services = json.put(NUMBER, list.number()).putArray("services");
        list.names()
                .forEach(each -> services.addObject().put("name", each.name()).put("admitted", each.admitted()));
    }

    static void write(ServiceFrame frame, ObjectNode json) {
        json.put(NUMBER, frame.list())
                .put("unixMs", frame.unixMs())
                .put("spanMs", frame.spanMs())
                .put("omitted", frame.omitted());
        frame.figures().forEach(json.putArray("figures")::add);
    }

    static boolean recognises(JsonNode json) {
        return json.has(NUMBER);
    }

    static RecordingFormat.Entry read(JsonNode json) {
        long number = LogFormat.number(json, NUMBER);
        if (json.has("services")) {
            return new ServiceList(
                    number,
                    LogFormat.list(
                            json.get("services"),
                            each -> new Name(
                                    LogFormat.string(each, "name"),
                                    each.path("admitted").asBoolean())));
        }
        return new ServiceFrame(
                number,
                LogFormat.number(json, "unixMs"),
                LogFormat.number(json, "spanMs"),
                json.path("omitted").asInt(),
                LogFormat.list(json.required("figures"), JsonNode::asLong));
    }
}
