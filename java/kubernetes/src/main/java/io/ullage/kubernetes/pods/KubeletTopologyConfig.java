package io.ullage.kubernetes.pods;

import com.google.common.base.Suppliers;
import io.ullage.core.settings.PlacementSettings;
import io.ullage.core.zones.ZoneReport;
import io.ullage.formats.settings.KubeletFile;
import io.ullage.formats.yaml.Scalars;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.ProcessStat;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;

/** The topology policy of the running kubelet, which no socket or state file reports. */
final class KubeletTopologyConfig {
    private static final Supplier<ZoneReport.Rules> RULES =
            Suppliers.memoizeWithExpiration(KubeletTopologyConfig::read, Duration.ofMinutes(1))::get;

    private KubeletTopologyConfig() {}

    /** The defaults if no kubelet is to be seen. */
    static ZoneReport.Rules rules() {
        return RULES.get();
    }

    private static ZoneReport.Rules read() {
        return Procfs.pids().stream()
                .filter(pid -> ProcessStat.of(pid)
                                .filter(stat -> stat.name().equals("kubelet"))
                                .isPresent()
                        && Procfs.isWhollyOwnedBy(pid, 0))
                .findFirst()
                .map(KubeletTopologyConfig::rulesOf)
                .orElse(ZoneReport.Rules.DEFAULTS);
    }

    /** A flag beats the file. */
    private static ZoneReport.Rules rulesOf(int pid) {
        List<String> words = List.of(
                KernelFiles.read(Procfs.of(pid).resolve("cmdline")).orElse("").split("[\0=]", -1));
        Function<String, Optional<String>> flag = name ->
                words.stream().dropWhile(word -> !word.equals(name)).skip(1).findFirst();
        PlacementSettings file = flag.apply("--config")
                .map(path -> KubeletFile.read(
                                Procfs.of(pid).resolve(path.startsWith("/") ? "root" + path : "cwd/" + path),
                                Runtime.getRuntime().availableProcessors())
                        .settings()
                        .placement())
                .orElse(PlacementSettings.DEFAULTS);
        return new ZoneReport.Rules(
                flag.apply("--topology-manager-policy")
                        .map(Scalars.oneOf(PlacementSettings.TopologyPolicy.values()))
                        .orElse(file.policy()),
                flag.apply("--topology-manager-scope").map("pod"::equals).orElse(file.podScope()),
                ZoneReport.Rules.DEFAULTS.maxNumaNodes());
    }
}
