package io.ullage.linux.disk;

import static java.util.Objects.requireNonNull;

import io.ullage.core.failure.Failure;
import io.ullage.linux.kernel.KernelFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Finds the real disks, behind partitions, LVM, RAID and loop devices. */
public record Disks(Path sys) {
    public static final Disks OF_THIS_MACHINE = new Disks(Path.of("/sys"));

    private static final int MAX_LAYERS = 16;
    private static final int BLOCK_DEVICE = 0b0110;

    public List<Disk> all() {
        return KernelFiles.list(sys.resolve("block")).stream()
                .map(sys.resolve("block")::resolve)
                .filter(directory -> Files.exists(directory.resolve("device"))
                        && !KernelFiles.readWords(directory.resolve("hidden")).contains("1"))
                .map(Disks::diskAt)
                .toList();
    }

    /** Whether the kernel notes when each request starts, which it does for its statistics. */
    public boolean timesRequests(Disk disk) {
        return KernelFiles.readWords(sys.resolve("block").resolve(disk.name()).resolve("queue/iostats"))
                .contains("1");
    }

    /** Those that a device, or the file system of any other path, is stored on. */
    public List<Disk> behind(Path path) {
        try {
            List<Disk> disks = behind(directoryOf(path), MAX_LAYERS);
            return disks.stream().distinct().toList();
        } catch (IOException e) {
            throw Failure.badInput("no disk was found behind " + path + " (" + Failure.describe(e)
                    + "); name its device, as in /dev/sda");
        }
    }

    private Path directoryOf(Path path) throws IOException {
        boolean isDevice = (int) Files.getAttribute(path, "unix:mode") >> 12 == BLOCK_DEVICE;
        long id = (long) Files.getAttribute(path, isDevice ? "unix:rdev" : "unix:dev");
        return sys.resolve("dev/block").resolve((id >> 8 & 0xfff) + ":" + ((id & 0xff) | (id >> 12 & 0xf_ff00)));
    }

    private List<Disk> behind(Path link, int layersLeft) throws IOException {
        Path directory = link.toRealPath();
        if (layersLeft == 0) {
            throw new IOException("its layers do not end");
        }
        List<Path> below = new ArrayList<>();
        if (Files.exists(directory.resolve("partition"))) {
            below.add(requireNonNull(directory.getParent()));
        }
        KernelFiles.list(directory.resolve("slaves"))
                .forEach(name -> below.add(directory.resolve("slaves").resolve(name)));
        Optional<String> backing = KernelFiles.read(directory.resolve("loop/backing_file"));
        if (backing.isPresent()) {
            below.add(directoryOf(Path.of(backing.get())));
        }
        List<Disk> disks = new ArrayList<>(below.isEmpty() ? List.of(diskAt(directory)) : List.of());
        for (Path next : below) {
            disks.addAll(behind(next, layersLeft - 1));
        }
        return disks;
    }

    private static Disk diskAt(Path directory) {
        return new Disk(
                String.valueOf(directory.getFileName()),
                KernelFiles.read(directory.resolve("dev")).orElse(""));
    }

    /** The I/O scheduler that is in use, or {@code none}. */
    public String scheduler(Disk disk) {
        return KernelFiles.readWords(sys.resolve("block").resolve(disk.name()).resolve("queue/scheduler")).stream()
                .filter(word -> word.startsWith("["))
                .map(word -> word.substring(1, word.length() - 1))
                .findFirst()
                .orElse("none");
    }
}
