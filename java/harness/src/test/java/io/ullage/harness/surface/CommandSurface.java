package io.ullage.harness.surface;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JavaType;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.introspect.BeanPropertyDefinition;
import io.ullage.cli.Main;
import io.ullage.cli.demo.Comparison;
import io.ullage.cli.demo.DayComparison;
import io.ullage.harness.Sandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** The commands, their options, their JSON and their exit statuses, as the built product shows them. */
final class CommandSurface {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final Pattern COMPLETER =
            Pattern.compile("(?s)function _picocli_(ullage[\\w-]*)\\(\\).*?flag_opts=\"(.*?)\".*?arg_opts=\"(.*?)\"");
    private static final String POD =
            "{kind: Pod, apiVersion: v1, metadata: {name: a}, spec: {containers: [{name: main}]}}";

    private final List<String> lines = new ArrayList<>();
    private final List<Class<?>> records = ProductClasses.matching(
                    type -> type.isRecord() && type.getName().startsWith(Main.class.getPackageName()))
            .toList();
    private final Sandbox box;

    private CommandSurface(Sandbox box) {
        this.box = box;
    }

    static List<String> lines() throws IOException {
        try (var box = new Sandbox(null)) {
            var surface = new CommandSurface(box);
            surface.addOptions();
            surface.addExitStatuses();
            surface.addOutputs();
            return surface.lines;
        }
    }

    /** The completion script is picocli's model of the commands, less what is hidden. */
    private void addOptions() throws IOException {
        for (MatchResult match :
                COMPLETER.matcher(box.ullage("completion").out()).results().toList()) {
            String command = "command " + match.group(1).replace('_', ' ');
            lines.add(command);
            addOptions(command, match.group(2), "");
            addOptions(command, match.group(3), " VALUE");
        }
    }

    private void addOptions(String command, String names, String suffix) {
        Pattern.compile("-[\\w-]+")
                .matcher(names)
                .results()
                .map(name -> " " + name.group() + suffix)
                .filter(option ->
                        option.equals(" --version") || !lines.contains("command ullage" + option)) // It is inherited.
                .forEach(option -> lines.add(command + option));
    }

    private void addExitStatuses() throws IOException {
        addStatus("done", box.ullage("--version"));
        addStatus("get with no agent", box.ullage("get"));
        addStatus("bad usage", box.ullage("get", "--no-such-option"));
        addStatus("bad input", box.ullage("plan", "-f", "no-such-file"));
        addStatus("no Java on the machine", box.finish("env", "JAVA_HOME=" + box.directory, Sandbox.LAUNCHER, "get"));
        addStatus("run could not admit", box.ullage("run", "--", "true"));
        addStatus("batch missed its deadline", box.ullage("batch", "--deadline", "0", "--", "true"));
    }

    private void addStatus(String cause, Sandbox.Outcome outcome) {
        lines.add("exit " + outcome.status() + " " + cause);
    }

    private void addOutputs() throws IOException {
        Files.writeString(box.directory.resolve("pod.yaml"), POD);
        Files.writeString(Files.createDirectory(box.directory.resolve("tree")).resolve("cpu.stat"), "usage_usec 1\n");
        Files.writeString(box.directory.resolve("tree/cgroup.procs"), "");
        box.serve();
        addOutput("apply", "-f pod.yaml");
        box.ullage("pause");
        box.ullage("batch", "--detach", "--deadline", "1m", "--name", "b", "true");
        addOutput("priority", "b 1");
        addOutput("jobs", "--all");
        box.ullage("resume");
        Map.ofEntries(
                        Map.entry("get", ""),
                        Map.entry("top", ""),
                        Map.entry("explain", "a"),
                        Map.entry("events", ""),
                        Map.entry("plan", "-f pod.yaml"),
                        Map.entry("topology", ""),
                        Map.entry("doctor", ""),
                        Map.entry("sample", "--cgroup tree --files cpu.stat"),
                        Map.entry("sample --follow", "--cgroup tree --files cpu.stat --count 1"),
                        Map.entry("checkpoint show", "state/allocations.log"),
                        Map.entry("checkpoint verify", "state/allocations.log"),
                        Map.entry("record", "--out recording --for 1s"))
                .forEach(this::addOutput);
        addOutput("replay", "recording");
        addOutput("pressure", "");
        addOutput("pause", "");
        addOutput("resume", "");
        addOutput("delete", "a");
        // The demo takes too long to run for this.
        addFields("json demo ", JSON.constructType(Comparison.Result.class));
        addFields("json demo ", JSON.constructType(DayComparison.Result.class));
    }

    /**
     * An empty list or a null would hide the fields below it. So the output only shows which record the command prints,
     * and the fields come from that record.
     */
    private void addOutput(String command, String arguments) {
        Set<String> keys = run(command + " -o json " + arguments)
                .propertyStream()
                .map(Map.Entry::getKey)
                .collect(Collectors.toSet());
        String prefix = "json " + command + " ";
        keys.forEach(key -> lines.add(prefix + "." + key));
        records.stream()
                .map(JSON::constructType)
                .filter(type -> properties(type).stream()
                        .map(BeanPropertyDefinition::getName)
                        .collect(Collectors.toSet())
                        .equals(keys))
                .forEach(type -> addFields(prefix, type));
    }

    private JsonNode run(String words) {
        try {
            Sandbox.Outcome outcome = box.ullage(words.split(" "));
            assertThat(outcome.out()).as("%s: %s", words, outcome.err()).startsWith("{");
            return JSON.readTree(outcome.out());
        } catch (IOException e) {
            throw new AssertionError(words, e);
        }
    }

    private void addFields(String path, JavaType type) {
        if (type.isContainerType()) {
            addFields(path + (type.isMapLikeType() ? ".*" : "[]"), type.getContentType());
        } else if (type.isRecordType()) {
            for (BeanPropertyDefinition property : properties(type)) {
                lines.add(path + "." + property.getName());
                addFields(path + "." + property.getName(), property.getPrimaryType());
            }
        }
    }

    private static List<BeanPropertyDefinition> properties(JavaType type) {
        return JSON.getSerializationConfig().introspect(type).findProperties();
    }
}
