package io.ullage.linux.network;

import io.ullage.core.network.Nic;
import io.ullage.core.settings.NetworkSettings;
import io.ullage.core.topology.IdSet;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.topology.SysfsTopology;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads the NICs of one network namespace from its {@code class/net}. */
public final class SysfsNics {
    private static final int MAX_STACK = 8;

    private final Path net;
    private final NetworkSettings settings;
    private final @Nullable String namespaceFile;

    /** @param namespaceFile null for the agent's own */
    public SysfsNics(Path sys, NetworkSettings settings, @Nullable String namespaceFile) {
        net = sys.resolve("class/net");
        this.settings = settings;
        this.namespaceFile = namespaceFile;
    }

    /** @param addresses those of an interface; null if they cannot be known */
    public List<Nic> read(@Nullable Function<String, List<String>> addresses) {
        return KernelFiles.list(net).stream()
                .filter(this::counts)
                .map(name -> {
                    List<String> carried = carriedBy(name, 0).distinct().toList();
                    Integer configured = Optional.ofNullable(settings.nics().get(Nic.idOf(namespaceFile, name)))
                            .map(NetworkSettings.PerNic::speedMbps)
                            .orElse(null);
                    List<String> working = isBond(name) ? workingMembers(name) : List.of(name);
                    int speed = working.stream()
                            .mapToInt(member ->
                                    SysfsTopology.speedOf(net.resolve(member)).orElse(0))
                            .sum();
                    return new Nic(
                            name,
                            namespaceFile,
                            IdSet.of(working.stream()
                                    .flatMap(member -> SysfsTopology.numaNodeOf(net.resolve(member)).stream())
                                    .mapToInt(Integer::intValue)),
                            configured != null || speed == 0 ? configured : Integer.valueOf(speed),
                            isUp(name) && !working.isEmpty(),
                            carried,
                            addresses == null
                                    ? null
                                    : Stream.concat(Stream.of(name), carried.stream())
                                            .flatMap(each -> addresses.apply(each).stream())
                                            .sorted()
                                            .toList());
                })
                .toList();
    }

    /** Hardware and bonds count, and whatever the settings name. What is in a bond counts through that. */
    private boolean counts(String name) {
        boolean real = Files.exists(net.resolve(name).resolve("device")) || isBond(name);
        return (real || settings.nics().containsKey(Nic.idOf(namespaceFile, name)))
                && Files.isDirectory(net.resolve(name))
                && !Files.exists(net.resolve(name).resolve("bonding_slave"));
    }

    private boolean isBond(String name) {
        return Files.exists(net.resolve(name).resolve("bonding/slaves"));
    }

    /** A standby member carries nothing, and with broadcast every member carries the same. */
    private List<String> workingMembers(String bond) {
        Stream<String> working = KernelFiles.readWords(net.resolve(bond).resolve("bonding/slaves")).stream()
                .filter(member -> isUp(member)
                        && !KernelFiles.readWords(net.resolve(member).resolve("bonding_slave/state"))
                                .contains("backup"));
        return working.limit(
                        KernelFiles.readWords(net.resolve(bond).resolve("bonding/mode"))
                                        .contains("broadcast")
                                ? 1
                                : Long.MAX_VALUE)
                .toList();
    }

    /** Some drivers never say, and some recordings lack the file. */
    private boolean isUp(String name) {
        return List.of("up", "unknown")
                .contains(
                        KernelFiles.read(net.resolve(name).resolve("operstate")).orElse("unknown"));
    }

    private Stream<String> carriedBy(String name, int depth) {
        return KernelFiles.list(net.resolve(name)).stream()
                .filter(entry -> entry.startsWith("upper_") && depth < MAX_STACK)
                .map(entry -> entry.substring("upper_".length()))
                .flatMap(upper -> Stream.concat(Stream.of(upper), carriedBy(upper, depth + 1)));
    }
}
