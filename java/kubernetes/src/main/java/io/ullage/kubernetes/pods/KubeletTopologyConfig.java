package io.ullage.kubernetes.pods;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.ullage.core.failure.Failure;
import io.ullage.core.settings.PlacementSettings;
import io.ullage.core.zones.ZoneReport;
import io.ullage.formats.yaml.Scalars;
import io.ullage.formats.yaml.YamlMapping;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.ProcessStat;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Stream;

/** The topology policy of the running kubelet, which no socket or state file reports. */
public final class KubeletTopologyConfig {
    private static final String K3S_ARGUMENTS = "k3s.io/node-args";

    private KubeletTopologyConfig() {}

    /** Returns the defaults if no kubelet is to be seen. */
    public static ZoneReport.Rules rulesOn(JsonNode node) {
        JsonNode k3s = node.at("/metadata/annotations").path(K3S_ARGUMENTS);
        if (k3s.isTextual()) {
            return rulesOf(flagsOfK3s(k3s.asText()), Procfs.of(1));
        }
        return Procfs.pids().stream()
                .filter(pid -> ProcessStat.of(pid)
                                .filter(stat -> stat.name().equals("kubelet"))
                                .isPresent()
                        && Procfs.isWhollyOwnedBy(pid, 0))
                .findFirst()
                .map(Procfs::of)
                .map(process -> rulesOf(
                        List.of(KernelFiles.read(process.resolve("cmdline"))
                                .orElse("")
                                .split("[\0=]", -1)),
                        process))
                .orElse(ZoneReport.Rules.DEFAULTS);
    }

    /** K3s has the kubelet built in, and hides its own arguments from procfs. It puts them on the Node. */
    static List<String> flagsOfK3s(String annotation) {
        List<String> words;
        try {
            words = new ObjectMapper()
                    .readTree(annotation)
                    .valueStream()
                    .flatMap(word -> Stream.of(word.asText().split("=", -1)))
                    .toList();
        } catch (JsonProcessingException e) {
            throw new Failure(Failure.Kind.FAILED, "the Node's " + K3S_ARGUMENTS + " is not JSON; restart k3s", e);
        }
        String data = flag(words, "--data-dir").or(() -> flag(words, "-d")).orElse("/var/lib/rancher/k3s");
        List<String> flags = new ArrayList<>(List.of("--config-dir", data + "/agent/etc/kubelet.conf.d"));
        for (int i = 0; i + 2 < words.size(); i++) {
            if (words.get(i).equals("--kubelet-arg")) {
                flags.addAll(List.of(words.get(i + 1).replaceFirst("^-*", "--"), words.get(i + 2)));
            }
        }
        return flags;
    }

    /**
     * A flag beats a drop-in, a drop-in beats those that sort before it, and all beat the file.
     *
     * @param process its directory in procfs, through which its files are reached
     */
    static ZoneReport.Rules rulesOf(List<String> words, Path process) {
        Function<String, Path> locate = path -> process.resolve(path.startsWith("/") ? "root" + path : "cwd/" + path);
        List<YamlMapping> files = Stream.concat(
                        flag(words, "--config").map(locate).stream(),
                        flag(words, "--config-dir").map(locate).stream().flatMap(KubeletTopologyConfig::dropIns))
                .map(KubeletTopologyConfig::read)
                .toList();
        BiFunction<String, String, Optional<String>> setting = (flag, key) -> flag(words, flag)
                .or(() -> files.stream()
                        .flatMap(file -> file.get(key, text -> text).stream())
                        .reduce((earlier, later) -> later));
        ZoneReport.Rules defaults = ZoneReport.Rules.DEFAULTS;
        return new ZoneReport.Rules(
                setting.apply("--topology-manager-policy", "topologyManagerPolicy")
                        .map(Scalars.oneOf(PlacementSettings.TopologyPolicy.values()))
                        .orElse(defaults.policy()),
                setting.apply("--topology-manager-scope", "topologyManagerScope")
                        .filter("pod"::equals)
                        .isPresent(),
                defaults.maxNumaNodes());
    }

    private static Optional<String> flag(List<String> words, String name) {
        return Optional.of(words.lastIndexOf(name) + 1)
                .filter(value -> value > 0 && value < words.size())
                .map(words::get);
    }

    private static Stream<Path> dropIns(Path directory) {
        return KernelFiles.entries(directory).stream()
                .sorted()
                .flatMap(entry -> Files.isDirectory(entry)
                        ? dropIns(entry)
                        : Stream.of(entry).filter(file -> file.toString().endsWith(".conf")));
    }

    private static YamlMapping read(Path file) {
        try (InputStream bytes = Files.newInputStream(file)) {
            return YamlMapping.read(file.toString(), bytes);
        } catch (IOException e) {
            throw new Failure(
                    Failure.Kind.FAILED, "cannot read the kubelet's configuration: " + Failure.describe(e), e);
        }
    }
}
