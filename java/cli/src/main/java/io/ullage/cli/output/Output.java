package io.ullage.cli.output;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.module.SimpleModule;
import com.fasterxml.jackson.databind.ser.std.ToStringSerializer;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import io.ullage.core.sampling.Field;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.WorkloadNames;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The forms that a result can take. */
public enum Output {
    TABLE,
    JSON,
    YAML;

    /** Prints a result, which is a record or a map, or its text for people. */
    public void print(Object result, Supplier<String> text) {
        Terminal.print(this == TABLE ? text.get() : render(result, true));
    }

    /** One of a stream of results: a line of JSON, or a YAML document. */
    public String item(Object result, Supplier<String> text) {
        return this == TABLE ? text.get() : render(result, false);
    }

    /** For a stream that has no table form. */
    public Output structured() {
        return this == TABLE ? JSON : this;
    }

    /** A figure as JSON has it, where unknown is null. */
    public static @Nullable Long known(long figure) {
        return figure == Field.UNKNOWN ? null : figure;
    }

    private String render(Object result, boolean indented) {
        try {
            if (this == YAML) {
                return Mappers.YAML.writeValueAsString(result);
            }
            String json = (indented ? Mappers.JSON.writerWithDefaultPrettyPrinter() : Mappers.JSON.writer())
                    .writeValueAsString(result);
            return escaped(json) + "\n";
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** JSON allows some controls that a terminal obeys. They can stand only in its strings. */
    private static String escaped(String json) {
        return WorkloadNames.UNPRINTABLE
                .matcher(json)
                .replaceAll(found -> found.group().equals("\n") || found.group().length() > 1
                        ? found.group()
                        : "\\\\u%04x".formatted((int) found.group().charAt(0)));
    }

    /** Loaded only when asked for. */
    private static final class Mappers {
        static final SimpleModule KERNEL_LISTS =
                new SimpleModule().addSerializer(IdSet.class, ToStringSerializer.instance);
        static final ObjectMapper JSON = new ObjectMapper().registerModule(KERNEL_LISTS);
        static final ObjectMapper YAML = new YAMLMapper().registerModule(KERNEL_LISTS);
    }
}
