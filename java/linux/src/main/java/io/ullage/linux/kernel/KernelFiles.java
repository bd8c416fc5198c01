package io.ullage.linux.kernel;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.jna.LastErrorException;
import io.ullage.ffi.LibC;
import java.io.ByteArrayOutputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Files of cgroupfs, procfs and sysfs, any of which may be missing, unreadable or gone a moment later. */
public final class KernelFiles {
    private static final Pattern BLANKS = Pattern.compile("\\s+");

    private KernelFiles() {}

    /** The text without the blanks and NULs around it; empty if it cannot be read. */
    public static Optional<String> read(Path file) {
        return read(file, UTF_8);
    }

    public static Optional<String> read(Path file, Charset charset) {
        try (InputStream bytes =
                PathBytes.losesBytes(file) ? Files.newInputStream(file) : new FileInputStream(file.toFile())) {
            // Not readAllBytes: it trusts the size, which is made up, and allocates 8 KiB for every little file.
            var text = new ByteArrayOutputStream(512);
            byte[] chunk = new byte[512];
            for (int length = bytes.read(chunk); length > 0; length = bytes.read(chunk)) {
                text.write(chunk, 0, length);
            }
            return Optional.of(text.toString(charset).trim());
        } catch (IOException unreadable) {
            requireDescriptors(file, unreadable);
            return Optional.empty();
        }
    }

    /** A want of descriptors says nothing of the file, and must not pass for an ended process or a lifted limit. */
    private static void requireDescriptors(Path file, IOException failure) {
        if (String.valueOf(failure.getMessage()).contains("Too many open files")) {
            throw new KernelError("read " + file, LibC.EMFILE);
        }
    }

    /** The file's number; empty for anything else, such as {@code max}. */
    public static Optional<Long> readNumber(Path file) {
        return read(file).flatMap(KernelFiles::number);
    }

    public static Optional<Long> number(String text) {
        try {
            return Optional.of(Long.parseLong(text));
        } catch (NumberFormatException notANumber) {
            return Optional.empty();
        }
    }

    public static List<String> readLines(Path file) {
        return read(file).map(text -> text.lines().toList()).orElse(List.of());
    }

    public static List<String> readWords(Path file) {
        return read(file)
                .filter(text -> !text.isEmpty())
                .map(text -> List.of(BLANKS.split(text)))
                .orElse(List.of());
    }

    /** The words after {@code key} on the first line that starts with it. */
    public static List<String> readAfter(Path file, String key) {
        return read(file)
                .orElse("")
                .lines()
                .filter(line -> line.startsWith(key))
                .findFirst()
                .map(line -> List.of(BLANKS.split(line.substring(key.length()).strip())))
                .orElse(List.of());
    }

    /** Sends the value in one write, and never creates the file. */
    public static void write(Path file, Object value) {
        byte[] bytes = (value + "\n").getBytes(UTF_8);
        int fd = -1;
        try {
            fd = LibC.open(PathBytes.terminated(file), LibC.O_WRONLY | LibC.O_CLOEXEC);
            LibC.write(fd, bytes, bytes.length);
        } catch (LastErrorException e) {
            throw new KernelError("write " + value + " to " + file, e.getErrorCode());
        } finally {
            if (fd >= 0) {
                LibC.close(fd);
            }
        }
    }

    /** Compares with the file, not with the last value written, so it also repairs drift. Returns whether it wrote. */
    public static boolean update(Path file, Object value) {
        boolean differs = !read(file).equals(Optional.of(value.toString()));
        if (differs) {
            write(file, value);
        }
        return differs;
    }

    /** The names in a directory, sorted; none if it cannot be listed. */
    public static List<String> list(Path directory) {
        String[] names = directory.toFile().list();
        return names == null
                ? entries(directory).stream()
                        .map(entry -> String.valueOf(entry.getFileName()))
                        .toList()
                : Arrays.stream(names).sorted().toList();
    }

    /** Slower than {@link #list}, but it keeps the bytes of each name. */
    public static List<Path> entries(Path directory) {
        try (Stream<Path> entries = Files.list(directory)) {
            return entries.sorted().toList();
        } catch (IOException unreadable) {
            if (Files.isDirectory(directory)) {
                requireDescriptors(directory, unreadable);
            }
            return List.of();
        } catch (UncheckedIOException gone) {
            return List.of();
        }
    }

    /** A cgroup has dozens of files, nearly all with a dot. So the other names are tried first, until all are found. */
    public static List<Path> subdirectories(Path directory) {
        List<Path> entries = entries(directory);
        int count = countSubdirectories(directory);
        return entries.stream()
                .sorted(Comparator.comparing(
                        path -> String.valueOf(path.getFileName()).contains(".")))
                .filter(path -> Files.isDirectory(path, LinkOption.NOFOLLOW_LINKS))
                .limit(count < 0 ? entries.size() : count)
                .sorted()
                .toList();
    }

    /**
     * The directory and all below it, each parent before its children. Those that vanish on the way are passed over.
     */
    public static List<Path> walk(Path root) {
        List<Path> directories = new ArrayList<>(Files.isDirectory(root) ? List.of(root) : List.of());
        for (int i = 0; i < directories.size(); i++) {
            if (countSubdirectories(directories.get(i)) != 0) {
                directories.addAll(subdirectories(directories.get(i)));
            }
        }
        return directories;
    }

    /** Each subdirectory adds a link to its parent, which spares a stat of every file. Negative where it does not. */
    public static int countSubdirectories(Path directory) {
        try {
            return (int) Files.getAttribute(directory, "unix:nlink") - 2;
        } catch (IOException gone) {
            return 0;
        }
    }

    /**
     * Sets an extended attribute in the {@code user} namespace. Returns false if the kernel (before 5.7) keeps none.
     */
    public static boolean setAttribute(Path cgroup, String name, String value) {
        try {
            Files.setAttribute(cgroup, "user:" + name, value.getBytes(UTF_8));
            return true;
        } catch (IOException unsupported) {
            return false;
        }
    }

    public static Optional<String> attribute(Path cgroup, String name) {
        try {
            return Optional.ofNullable((byte[]) Files.getAttribute(cgroup, "user:" + name))
                    .map(bytes -> new String(bytes, UTF_8));
        } catch (IOException absent) {
            return Optional.empty();
        }
    }
}
