package io.ullage.linux.kernel;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URI;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.nio.file.Path;
import java.util.stream.Collectors;

/**
 * Paths whose names are not UTF-8, as another manager's cgroup may be. A {@link Path} keeps the bytes, but its string
 * and its {@code File} lose them.
 */
public final class PathBytes {
    /** What Java shows for a byte that it cannot decode. */
    private static final char UNDECODED = '\uFFFD';

    private PathBytes() {}

    public static boolean losesBytes(Path path) {
        return path.toString().indexOf(UNDECODED) >= 0;
    }

    /** The path as a system call takes it, with a NUL at its end. */
    public static byte[] terminated(Path path) {
        return losesBytes(path) ? (latin1Of(path) + "\0").getBytes(ISO_8859_1) : (path + "\0").getBytes(UTF_8);
    }

    /**
     * Text from which {@link #resolve} finds a path below a directory again. If the usual string would not do, each
     * byte beyond ASCII is U+FFFD and two hexadecimal digits.
     */
    public static String relative(Path directory, Path below) {
        Path rest = directory.relativize(below);
        return losesBytes(rest) ? escape(latin1Of(Path.of("/").resolve(rest)).substring(1)) : rest.toString();
    }

    /** The same text, for bytes that were read as Latin-1. */
    public static String decode(String latin1) {
        String text = new String(latin1.getBytes(ISO_8859_1), UTF_8);
        return text.indexOf(UNDECODED) < 0 ? text : escape(latin1);
    }

    private static String escape(String latin1) {
        return latin1.chars()
                .mapToObj(each -> each < 0x80 ? Character.toString(each) : UNDECODED + "%02X".formatted(each))
                .collect(Collectors.joining());
    }

    public static Path resolve(Path directory, String text) {
        if (text.indexOf(UNDECODED) < 0) {
            return directory.resolve(text);
        }
        String encoded = URLEncoder.encode(text, UTF_8)
                .replace("+", "%20")
                .replace("%2F", "/")
                .replaceAll("%EF%BF%BD(\\p{XDigit}{2})", "%$1");
        Path fromRoot = Path.of(URI.create("file:///" + encoded));
        return text.startsWith("/") ? fromRoot : directory.resolve(fromRoot.subpath(0, fromRoot.getNameCount()));
    }

    /** Only a URI gives a path's bytes away. */
    private static String latin1Of(Path path) {
        return URLDecoder.decode(path.toUri().getRawPath().replace("+", "%2B"), ISO_8859_1)
                .replaceFirst("(?<=.)/$", "");
    }
}
