package io.ullage.cli;

import io.ullage.core.failure.Failure;
import java.net.InetSocketAddress;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** {@code HOST:PORT}, as options take it. */
final class Addresses {
    private Addresses() {}

    /** An empty host is loopback. */
    static InetSocketAddress parse(String option, String text) {
        Matcher parts = Pattern.compile("(.*):(\\d{1,5})").matcher(text);
        if (!parts.matches() || Integer.parseInt(parts.group(2)) > 65_535) {
            throw Failure.badInput(option + " '" + text + "' is not an address; give HOST:PORT, such as 127.0.0.1:9877"
                    + (option.equals("--metrics") ? ", or off" : ""));
        }
        return new InetSocketAddress(
                parts.group(1).isEmpty() ? "127.0.0.1" : parts.group(1), Integer.parseInt(parts.group(2)));
    }

    static @Nullable InetSocketAddress ofMetrics(String text) {
        return text.equals("off") ? null : parse("--metrics", text);
    }
}
