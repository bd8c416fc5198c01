package io.ullage.formats.state;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.ullage.core.journal.BackendKind;
import io.ullage.core.journal.JournalEntry;
import io.ullage.core.journal.Priorities;
import io.ullage.core.topology.IdSet;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** The undo journal. */
public final class JournalFormat extends LogFormat<JournalEntry> {
    public JournalFormat() {
        super("ullage-journal", 4);
    }

    @Override
    void write(JournalEntry change, ObjectNode json) {
        if (change instanceof JournalEntry.CgroupLocation location) {
            json.put("kind", "site")
                    .put("backend", location.backend().label())
                    .put("cgroupRoot", location.cgroupRoot())
                    .put("treeName", location.treeName())
                    .put("viaSystemd", location.viaSystemd())
                    .put("kubeletDir", location.kubeletDir());
            new TreeMap<>(location.parentCgroup()).forEach(json.putObject("enclosure")::put);
        } else if (change instanceof JournalEntry.ControllerEnabled enabled) {
            json.put("kind", "controller").put("controller", enabled.controller());
        } else if (change instanceof JournalEntry.FileWritten written) {
            json.put("kind", "file").put("path", written.path()).put("earlier", written.earlier());
        } else if (change instanceof JournalEntry.PodChanged pod) {
            new TreeMap<>(pod.earlier())
                    .forEach(json.put("kind", "pod").put("uid", pod.uid()).putObject("earlier")::put);
        } else if (change instanceof JournalEntry.NicShaped shaped) {
            json.put("kind", "nic").put("nic", shaped.nic()).put("namespaceFile", shaped.namespaceFile());
        } else if (change instanceof JournalEntry.AffinitiesGiven given) {
            given.cpus().stream()
                    .map(IdSet::toString)
                    .forEach(json.put("kind", "affinities").putArray("cpus")::add);
        } else {
            var adopted = (JournalEntry.ProcessAdopted) change;
            writeProcess(adopted.process(), json.put("kind", "process").put("uid", adopted.uid()));
            adopted.cgroups().forEach(json.putArray("cgroups")::add);
            writePriorities(adopted.priorities(), json);
            new TreeMap<>(adopted.threads())
                    .forEach((tid, priorities) -> writePriorities(
                            priorities,
                            json.withArrayProperty("threads").addObject().put("tid", tid)));
        }
    }

    private static void writePriorities(Priorities priorities, ObjectNode json) {
        json.put("schedulerPolicy", priorities.schedulerPolicy())
                .put("nice", priorities.nice())
                .put("ioPriority", priorities.ioPriority())
                .put("oomScoreAdj", priorities.oomScoreAdj())
                .put("affinity", priorities.affinity().toString());
    }

    private static Priorities readPriorities(JsonNode json) {
        return new Priorities(
                json.required("schedulerPolicy").asInt(),
                json.required("nice").asInt(),
                json.required("ioPriority").asInt(),
                json.required("oomScoreAdj").asInt(),
                ids(json.required("affinity")));
    }

    @Override
    JournalEntry read(JsonNode json) {
        return switch (string(json, "kind")) {
            case "site" ->
                new JournalEntry.CgroupLocation(
                        BackendKind.labelled(string(json, "backend")),
                        string(json, "cgroupRoot"),
                        string(json, "treeName"),
                        json.required("viaSystemd").asBoolean(),
                        strings(json.required("enclosure")),
                        json.path("kubeletDir").textValue());
            case "pod" -> new JournalEntry.PodChanged(string(json, "uid"), strings(json.required("earlier")));
            case "controller" -> new JournalEntry.ControllerEnabled(string(json, "controller"));
            case "file" -> new JournalEntry.FileWritten(string(json, "path"), string(json, "earlier"));
            case "nic" ->
                new JournalEntry.NicShaped(
                        string(json, "nic"), json.path("namespaceFile").textValue());
            case "process" ->
                new JournalEntry.ProcessAdopted(
                        string(json, "uid"),
                        readProcess(json),
                        list(json.required("cgroups"), JsonNode::asText),
                        readPriorities(json),
                        json.path("threads")
                                .valueStream()
                                .collect(Collectors.toMap(
                                        thread -> thread.required("tid").asInt(),
                                        JournalFormat::readPriorities,
                                        (first, second) -> first)));
            case "affinities" -> new JournalEntry.AffinitiesGiven(list(json.required("cpus"), LogFormat::ids));
            default -> throw new IllegalArgumentException("unknown change: " + json);
        };
    }
}
