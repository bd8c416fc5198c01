package io.ullage.linux.process;

import io.ullage.core.quantity.Amounts;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Tells the shared memory that goes with its processes from that which stays, which no counter does. Reading a
 * process's mappings can wait for that process.
 */
public final class SharedMemory {
    private static final String UNLINKED = " (deleted)";
    private static final int SEGMENT_IS_MARKED = 01000;
    private static final int MAX_PROCESSES = 256;
    private static final int MAX_FILES = 4096;
    private static final int NAMED = 3;

    private record Segment(long id, boolean goesWhenDetached, long bytes) {}

    private SharedMemory() {}

    /** An upper bound on their shared anonymous mappings, memfds, unlinked files and segments marked for removal. */
    public static long releasedBy(List<ProcessId> processes) {
        Set<Long> marked =
                segments().filter(Segment::goesWhenDetached).map(Segment::id).collect(Collectors.toSet());
        List<String> inMemory = Stream.concat(
                        Stream.of("/memfd:"), tmpfsMounts().map(mount -> mount + "/"))
                .toList();
        Map<Long, Long> bytesByInode = new HashMap<>();
        processes.stream()
                .limit(MAX_PROCESSES)
                .map(process -> Procfs.of(process.pid()))
                .forEach(directory -> {
                    mappedIn(directory, marked).forEach((inode, bytes) -> bytesByInode.merge(inode, bytes, Math::max));
                    openIn(directory, inMemory).forEach((inode, bytes) -> bytesByInode.merge(inode, bytes, Math::max));
                });
        return bytesByInode.values().stream().mapToLong(Long::longValue).sum();
    }

    /** Every SysV segment reads as unlinked there, with its id in place of an inode. */
    private static Map<Long, Long> mappedIn(Path process, Set<Long> markedSegments) {
        try (Stream<String> lines = Files.lines(process.resolve("maps"), StandardCharsets.ISO_8859_1)) {
            return lines.filter(line -> line.endsWith(UNLINKED))
                    .map(line -> line.split("[ ]+", 6))
                    .filter(words -> words[1].endsWith("s"))
                    .filter(words ->
                            !words[5].startsWith("/SYSV") || markedSegments.contains(Long.parseUnsignedLong(words[4])))
                    .collect(Collectors.toMap(
                            words -> Long.parseUnsignedLong(words[4]), words -> lengthOf(words[0]), Long::sum));
        } catch (IOException | UncheckedIOException goneOrOutOfReach) {
            return Map.of();
        }
    }

    private static long lengthOf(String range) {
        int dash = range.indexOf('-');
        return Long.parseUnsignedLong(range.substring(dash + 1), 16)
                - Long.parseUnsignedLong(range.substring(0, dash), 16);
    }

    /** Only files in memory are looked at, since a look at one on a dead server would never return. */
    private static Map<Long, Long> openIn(Path process, List<String> inMemory) {
        Map<Long, Long> bytesByInode = new HashMap<>();
        for (String number : KernelFiles.list(process.resolve("fd")).stream()
                .limit(MAX_FILES)
                .toList()) {
            Path link = process.resolve("fd/" + number);
            try {
                String target = Files.readSymbolicLink(link).toString();
                if (target.endsWith(UNLINKED) && inMemory.stream().anyMatch(target::startsWith)) {
                    bytesByInode.put((Long) Files.getAttribute(link, "unix:ino"), Files.size(link));
                }
            } catch (IOException closed) {
                // It holds nothing any more.
            }
        }
        return bytesByInode;
    }

    /** The largest files in /dev/shm and /tmp, and segments that are not marked for removal, each with its size. */
    public static List<String> largestUnowned(long leastBytes) {
        Stream<Map.Entry<String, Long>> files = tmpfsMounts()
                .filter(List.of("/dev/shm", "/tmp")::contains)
                .flatMap(mount -> KernelFiles.list(Path.of(mount)).stream()
                        .limit(MAX_FILES)
                        .map(name -> mount + "/" + name))
                .map(path -> Map.entry(path, new File(path).length()));
        Stream<Map.Entry<String, Long>> segments = segments()
                .filter(segment -> !segment.goesWhenDetached())
                .map(segment -> Map.entry("segment " + segment.id(), segment.bytes()));
        return Stream.concat(files, segments)
                .filter(entry -> entry.getValue() >= leastBytes)
                .sorted(Map.Entry.<String, Long>comparingByValue().reversed())
                .limit(NAMED)
                .map(entry -> entry.getKey() + " (" + Amounts.bytes(entry.getValue()) + ")")
                .toList();
    }

    private static Stream<String> tmpfsMounts() {
        return KernelFiles.readLines(Procfs.ROOT.resolve("self/mounts")).stream()
                .map(line -> line.split(" ", -1))
                .filter(words -> words[2].equals("tmpfs"))
                .map(words -> words[1])
                .distinct();
    }

    private static Stream<Segment> segments() {
        return KernelFiles.readLines(Procfs.ROOT.resolve("sysvipc/shm")).stream()
                .skip(1)
                .map(line -> line.strip().split("\\s+", -1))
                .map(words -> new Segment(
                        Long.parseLong(words[1]),
                        (Integer.parseInt(words[2], 8) & SEGMENT_IS_MARKED) != 0,
                        Long.parseUnsignedLong(words[3])));
    }
}
