package io.ullage.linux.network;

import io.ullage.core.failure.Failure;
import io.ullage.core.network.Nic;
import io.ullage.core.settings.NetworkSettings;
import io.ullage.ffi.LibC;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * Finds this machine's NICs, in the agent's network namespace and in those that the settings add. It starts no process.
 */
public final class LiveNics {
    private static final int CLONE_NEWNS = 0x2_0000;
    private static final int CLONE_NEWNET = 0x4000_0000;
    private static final long RECURSIVE_SLAVE = 0x4000 | 0x8_0000;
    private static final long READ_ONLY = 1;
    private static final Path SYS = Path.of("/sys");

    private LiveNics() {}

    /** A namespace that cannot be entered is reported, and the others still count. */
    public static List<Nic> find(NetworkSettings settings, Consumer<String> problems) {
        List<Nic> nics = new ArrayList<>(new SysfsNics(SYS, settings, null).read(LiveNics::addressesOf));
        String directory = settings.namespaceDir();
        for (String name : directory == null ? List.<String>of() : KernelFiles.list(Path.of(directory))) {
            Path file = Path.of(directory, name);
            try {
                // A thread for each, since it cannot come back from there.
                nics.addAll(CompletableFuture.supplyAsync(
                                () -> readInside(file, settings), task -> new Thread(task, "namespace").start())
                        .join());
            } catch (CompletionException e) {
                problems.accept(
                        "the NICs of " + file + " do not count, since it cannot be entered: " + Failure.describe(e));
            }
        }
        return nics;
    }

    /** sysfs shows the namespace that mounted it, so this thread mounts one that no other thread sees. */
    private static List<Nic> readInside(Path file, NetworkSettings settings) {
        if (Files.isDirectory(file) || isOwnNamespace(file)) {
            return List.of();
        }
        int fd = LibC.open(file.toString(), LibC.O_RDONLY | LibC.O_CLOEXEC);
        try {
            LibC.setns(fd, CLONE_NEWNET);
        } finally {
            LibC.close(fd);
        }
        LibC.unshare(CLONE_NEWNS);
        LibC.mount("none", "/", "none", RECURSIVE_SLAVE, 0);
        LibC.mount("sysfs", SYS.toString(), "sysfs", READ_ONLY, 0);
        return new SysfsNics(SYS, settings, file.toString()).read(LiveNics::addressesOf);
    }

    private static boolean isOwnNamespace(Path file) {
        try {
            return Files.isSameFile(file, Procfs.ROOT.resolve("self/ns/net"));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The JDK would take IPv6 addresses from the namespace of the process, and not of the thread. */
    private static List<String> addressesOf(String name) {
        Stream<String> v6 = KernelFiles.readLines(Procfs.ROOT.resolve("thread-self/net/if_inet6")).stream()
                .map(line -> line.split("\\s+", -1))
                .filter(words -> words[5].equals(name) && words[3].equals("00"))
                .map(words -> words[0].replaceAll("(.{4})(?!$)", "$1:"));
        try {
            Stream<String> v4 = Stream.ofNullable(NetworkInterface.getByName(name))
                    .flatMap(NetworkInterface::inetAddresses)
                    .filter(address -> address instanceof Inet4Address
                            && !address.isLinkLocalAddress()
                            && !address.isLoopbackAddress())
                    .map(InetAddress::getHostAddress);
            return Stream.concat(v4, v6).toList();
        } catch (SocketException gone) {
            return List.of();
        }
    }
}
