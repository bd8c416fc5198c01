package io.ullage.formats.settings;

import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.Durations;
import io.ullage.core.quantity.Quantity;
import io.ullage.core.settings.Settings;
import io.ullage.core.settings.Settings.BackendChoice;
import io.ullage.core.settings.Settings.GuardSettings;
import io.ullage.core.settings.Settings.Slice;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Reads the configuration: all of it, or an error and none of it. */
public final class SettingsFile {
    private SettingsFile() {}

    /** @param file null for the defaults */
    public static Settings read(@Nullable Path file) {
        if (file == null) {
            return Settings.DEFAULTS;
        }
        try (InputStream bytes = Files.newInputStream(file)) {
            return parse(file.toString(), bytes);
        } catch (IOException e) {
            throw Failure.badInput("cannot read the configuration: " + Failure.describe(e) + "; check --config");
        }
    }

    static Settings parse(String name, InputStream bytes) {
        Settings defaults = Settings.DEFAULTS;
        YamlMapping top = YamlMapping.read(name, bytes);
        YamlMapping capacity = top.section("capacity");
        var settings = new Settings(
                new Slice(
                        capacity.get("cpu", SettingsFile::cpuMillis).orElse(null),
                        capacity.get("memory", text -> bytes(text, "64Mi")).orElse(null)),
                top.get("backend", SettingsFile::backend).orElse(defaults.backend()),
                top.get("maxPods", text -> integer(text, 1, 2000)).orElse(defaults.maxPods()),
                guard(top.section("guard"), defaults.guard()),
                top.section("sampler")
                        .get("interval", text -> duration(text, "10ms", "1m"))
                        .orElse(defaults.sampleInterval()));
        top.refuseUnknownKeys();
        return settings;
    }

    private static GuardSettings guard(YamlMapping guard, GuardSettings defaults) {
        return new GuardSettings(
                guard.get("interval", text -> duration(text, "5ms", "100ms")).orElse(defaults.interval()),
                guard.get("maxFreeze", text -> duration(text, "0", "1m")).orElse(defaults.maxFreeze()),
                guard.get("cpuIdle", SettingsFile::bool).orElse(defaults.cpuIdle()),
                guard.get("stallPercent", text -> integer(text, 1, 100)).orElse(defaults.stallPercent()),
                guard.get("memoryReserve", text -> bytes(text, "8Mi")).orElse(defaults.memoryReserveBytes()));
    }

    private static long cpuMillis(String text) {
        long millis = Quantity.parseCpu(text).millis();
        if (millis < 100) {
            throw Failure.badInput("'" + text + "' is too little; give at least 100m");
        }
        return millis;
    }

    private static long bytes(String text, String least) {
        long bytes = Quantity.parseMemory(text).value();
        if (bytes < Quantity.parse(least).value()) {
            throw Failure.badInput("'" + text + "' is too little; give at least " + least + ", with its unit");
        }
        return bytes;
    }

    private static Duration duration(String text, String least, String most) {
        Duration duration = Durations.parse(text);
        if (duration.compareTo(Durations.parse(least)) < 0 || duration.compareTo(Durations.parse(most)) > 0) {
            throw Failure.badInput("'%s' is out of range; give %s to %s".formatted(text, least, most));
        }
        return duration;
    }

    private static int integer(String text, int least, int most) {
        // YAML versions disagree on whether a leading zero means octal.
        if (!text.matches("[1-9]\\d{0,8}") || Integer.parseInt(text) < least || Integer.parseInt(text) > most) {
            throw Failure.badInput(
                    "'%s' will not do; give a plain whole number from %d to %d".formatted(text, least, most));
        }
        return Integer.parseInt(text);
    }

    private static boolean bool(String text) {
        return switch (text.toLowerCase(Locale.ROOT)) {
            case "true", "yes", "on" -> true;
            case "false", "no", "off" -> false;
            default -> throw Failure.badInput("'" + text + "' is neither true nor false");
        };
    }

    private static BackendChoice backend(String text) {
        return Arrays.stream(BackendChoice.values())
                .filter(choice -> choice.name().equalsIgnoreCase(text))
                .findFirst()
                .orElseThrow(
                        () -> Failure.badInput("there is no back end '" + text + "'; choose auto, cgroup or process"));
    }
}
