package io.ullage.agent.launch;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import com.google.common.collect.LinkedListMultimap;
import com.google.common.collect.ListMultimap;
import com.google.common.primitives.Longs;
import io.ullage.core.failure.Failure;
import io.ullage.core.workload.Labelled;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The fields of one frame of the launcher's protocol, each {@code KEY=VALUE} and a NUL. A key may repeat. */
public final class Frame {
    public static final int VERSION = 1;
    static final int MAX_REPORT_BYTES = 16 << 10;

    private final ListMultimap<String, String> fields = LinkedListMultimap.create();

    /** Bytes that are not UTF-8 are replaced. The launcher runs the command from its own copy. */
    public static Frame parse(byte[] bytes) {
        var frame = new Frame();
        for (String field : Splitter.on('\0').omitEmptyStrings().split(new String(bytes, UTF_8))) {
            int equals = field.indexOf('=');
            if (equals < 0) {
                throw malformed("a field has no value");
            }
            frame.with(field.substring(0, equals), field.substring(equals + 1));
        }
        return frame;
    }

    static Failure malformed(String what) {
        return Failure.badInput("the launcher's report is malformed: " + what + "; reinstall Ullage");
    }

    /** A null value is left out. */
    public Frame with(String key, @Nullable Object value) {
        if (value != null) {
            fields.put(key, value.toString().replace('\0', '?'));
        }
        return this;
    }

    public byte[] bytes() {
        return fields.entries().stream()
                .map(field -> field.getKey() + "=" + field.getValue() + "\0")
                .collect(Collectors.joining())
                .getBytes(UTF_8);
    }

    public List<String> all(String key) {
        return fields.get(key);
    }

    public Optional<String> text(String key) {
        return all(key).stream().findFirst();
    }

    /** A number beyond the bounds counts as the bound, so that no sum of them overflows. */
    public Optional<Long> number(String key, long least, long most) {
        return text(key)
                .map(text -> Optional.ofNullable(Longs.tryParse(text))
                        .orElseThrow(() -> malformed(key + " is not a number")))
                .map(number -> Math.max(least, Math.min(most, number)));
    }

    public <T extends Labelled> Optional<T> choice(String key, T[] choices) {
        return text(key)
                .map(label -> Arrays.stream(choices)
                        .filter(choice -> choice.label().equals(label))
                        .findFirst()
                        .orElseThrow(() -> malformed("its " + key + " is unknown")));
    }
}
