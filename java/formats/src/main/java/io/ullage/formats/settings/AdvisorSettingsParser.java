package io.ullage.formats.settings;

import static java.util.Objects.requireNonNull;

import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.Quantity;
import io.ullage.core.settings.AdvisorSettings;
import io.ullage.core.settings.EvictionSettings;
import io.ullage.core.workload.Pod;
import io.ullage.formats.yaml.Scalars;
import io.ullage.formats.yaml.YamlMapping;
import java.time.Duration;
import java.util.EnumMap;
import java.util.Map;
import java.util.function.Function;

/** The sections {@code advisor} and {@code eviction}, over the defaults of a preset. */
final class AdvisorSettingsParser {
    private AdvisorSettingsParser() {}

    static AdvisorSettings advisor(YamlMapping keys, AdvisorSettings preset) {
        AdvisorSettings.Memory memory = preset.memory();
        Function<String, Long> bytes = text -> Quantity.parseSize(text).value();
        return new AdvisorSettings(
                keys.get("period", text -> Scalars.duration(text, "1s", "1m"), preset.period()),
                keys.get("rampUp", AdvisorSettingsParser::upToAnHour, preset.rampUp()),
                keys.get("loadAverage", AdvisorSettingsParser::upToAnHour, preset.loadAverage()),
                keys.get("recovery", AdvisorSettingsParser::upToAnHour, preset.recovery()),
                keys.get("overlap", Scalars.oneOf(AdvisorSettings.Overlap.values()), preset.overlap()),
                keys.get("feedback", Scalars::bool, preset.feedback()),
                keys.get("isolation", Scalars::bool, preset.isolation()),
                keys.get("cpuMargin", text -> Quantity.parseCpu(text).millis()).orElse(preset.marginMillicores()),
                keys.get("reclaimReserve", text -> Scalars.integer(text, 1, 4096), preset.reclaimReserveCpus()),
                preset.regulation(),
                new AdvisorSettings.Memory(
                        keys.get("memoryMargin", bytes, memory.marginBytes()),
                        memory.countCache(),
                        keys.get("memoryWatermark", bytes, memory.watermarkBytes()),
                        keys.get("reapCache", Scalars::bool, memory.reapCache()),
                        keys.get("bindBatch", Scalars::bool, memory.bindBatch()),
                        keys.get("offload", Scalars::bool, memory.offload())));
    }

    static EvictionSettings eviction(YamlMapping keys, EvictionSettings preset) {
        Map<EvictionSettings.Kind, YamlMapping> sections = new EnumMap<>(EvictionSettings.Kind.class);
        Map<EvictionSettings.Kind, EvictionSettings.Rule> rules = new EnumMap<>(EvictionSettings.Kind.class);
        Map<EvictionSettings.Kind, EvictionSettings.Bounds> bounds = new EnumMap<>(EvictionSettings.Kind.class);
        for (EvictionSettings.Kind kind : EvictionSettings.Kind.values()) {
            YamlMapping section = keys.section(kind.label());
            sections.put(kind, section);
            rules.put(kind, rule(section, preset.rule(kind)));
            if (preset.bounds().containsKey(kind)) {
                bounds.put(kind, bounds(section, preset.bounds(kind)));
            }
        }
        YamlMapping suppression = requireNonNull(sections.get(EvictionSettings.Kind.SUPPRESSION));
        return new EvictionSettings(
                rules,
                bounds,
                suppression
                        .get("maxTolerance", text -> positive(text, 1_000_000))
                        .orElse(preset.maxTolerance()),
                suppression.get("duration", AdvisorSettingsParser::upToAnHour, preset.toleranceDuration()),
                keys.get("evictServices", Scalars::bool, preset.evictServices()),
                keys.get("maxPerMinute", text -> Scalars.integer(text, 1, 60), preset.maxPerMinute()),
                keys.get("transition", AdvisorSettingsParser::upToAnHour, preset.transition()),
                keys.getList("exemptNamespaces", text -> Pod.requireName("namespace", text, 63))
                        .orElse(preset.exemptNamespaces()));
    }

    private static EvictionSettings.Rule rule(YamlMapping keys, EvictionSettings.Rule preset) {
        return new EvictionSettings.Rule(
                keys.get("mode", AdvisorSettingsParser::mode, preset.mode()),
                keys.get("grace", AdvisorSettingsParser::upToAnHour, preset.grace()),
                keys.get("coolDown", AdvisorSettingsParser::upToAnHour, preset.coolDown()));
    }

    /** A tool that reads YAML 1.1 and writes it back turns on and off into true and false. */
    private static EvictionSettings.Mode mode(String text) {
        return Scalars.oneOf(EvictionSettings.Mode.values())
                .apply(text.replaceFirst("^true$", "on").replaceFirst("^false$", "off"));
    }

    private static EvictionSettings.Bounds bounds(YamlMapping keys, EvictionSettings.Bounds preset) {
        var bounds = new EvictionSettings.Bounds(
                keys.get("period", text -> Scalars.duration(text, "1s", "1h"), preset.period()),
                keys.get("samples", text -> Scalars.integer(text, 1, 1000), preset.samples()),
                keys.get("share", text -> positive(text, 1), preset.share()),
                keys.get("soft", text -> positive(text, 1000), preset.soft()),
                keys.get("hard", text -> positive(text, 1000), preset.hard()));
        if (bounds.soft() > bounds.hard()) {
            throw keys.error("soft (%s) is above hard (%s); lower the one or raise the other"
                    .formatted(bounds.soft(), bounds.hard()));
        }
        return bounds;
    }

    private static double positive(String text, int most) {
        double number = Scalars.decimal(text, most);
        if (number < 0.001) {
            throw Failure.badInput("'" + text + "' is too little; give at least 0.001, or set mode: off");
        }
        return number;
    }

    private static Duration upToAnHour(String text) {
        return Scalars.duration(text, "0", "1h");
    }
}
