package io.ullage.formats.settings;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.DiskRate;
import io.ullage.core.settings.AdvisorSettings;
import io.ullage.core.settings.EvictionSettings;
import io.ullage.core.settings.Settings;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class SettingsFileTest {
    private static final String CLEAN =
            "capacity:\n  cpu: 1.5\n  memory: 1Gi\nguard:\n  maxFreeze: 0\n  cpuIdle: false\n";

    private static Settings parse(byte[] bytes) {
        return SettingsFile.parse("c.yaml", new ByteArrayInputStream(bytes));
    }

    static Stream<byte[]> spellings() {
        return Stream.of(
                CLEAN.getBytes(UTF_8),
                ("\uFEFF" + CLEAN.replace("\n", "\r\n")).getBytes(UTF_8),
                ("\uFEFF" + CLEAN).getBytes(StandardCharsets.UTF_16LE),
                ("---\n# née\n---\n" + CLEAN + "sampler:\n---\n").getBytes(UTF_8),
                "{\"capacity\": {\"cpu\": \"1500m\", \"memory\": 1073741824}, \"guard\": {\"maxFreeze\": \"0s\", \"cpuIdle\": \"False\"}}"
                        .getBytes(UTF_8),
                "capacity: {<<: {cpu: 1.5}, memory: 1Gi}\nguard: {maxFreeze: 0, cpuIdle: off}".getBytes(UTF_8));
    }

    @ParameterizedTest
    @MethodSource("spellings")
    void everySpellingGivesTheSameSettings(byte[] file) {
        Settings settings = parse(file);
        assertThat(settings.capacity()).isEqualTo(new Settings.Slice(1500L, 1L << 30));
        assertThat(settings.guard().maxFreeze()).isZero();
        assertThat(settings.guard().cpuIdle()).isFalse();
        assertThat(settings.maxPods()).isEqualTo(250);
    }

    @Test
    void theSectionsOfAServerSurviveAnchorsAndPowerShell() throws IOException {
        byte[] clean = getClass().getResourceAsStream("/samples/settings.yaml").readAllBytes();
        String saved = "\uFEFF"
                + new String(clean, UTF_8)
                        .replaceAll(": (\\d+|true)\n", ": '$1'\n")
                        .replace("\n", "\r\n");

        Settings settings = parse(saved.getBytes(StandardCharsets.UTF_16LE));

        assertThat(settings).isEqualTo(parse(clean));
        assertThat(settings.disk().caps()).containsEntry("/srv", new DiskRate(64 << 20, 100));
        assertThat(settings.access().maxWorkloadsPerUser()).isEqualTo(8);
        assertThat(settings.kubernetes().taints()).isTrue();
    }

    @Test
    void aPresetGivesDefaultsThatTheFileOverrides() {
        Settings settings = parse("preset: katalyst\neviction: {load: {mode: false}}".getBytes(UTF_8));
        assertThat(settings.advisor()).isEqualTo(AdvisorSettings.KATALYST);
        assertThat(settings.eviction().rule(EvictionSettings.Kind.LOAD))
                .isEqualTo(new EvictionSettings.Rule(EvictionSettings.Mode.OFF, Duration.ZERO, Duration.ofMinutes(5)));
    }

    @Test
    void anEmptyFileGivesTheDefaults() {
        assertThat(parse(new byte[0])).isEqualTo(Settings.DEFAULTS);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
        maxpod: 3                   | c.yaml:1: maxpod: no such setting; the nearest is 'maxPods'
        maxFreeze: 1s               | c.yaml:1: maxFreeze: no such setting; the nearest is 'maxFreeze' under 'guard:'
        guard:;  intervall: 5ms     | c.yaml:2: guard.intervall: no such setting; the nearest is 'interval' under 'guard:'
        maxPods: 3;maxPods: 4       | c.yaml:2: maxPods: it is set twice
        maxPods: 010                | c.yaml:1: maxPods: '010' will not do
        capacity:;  memory: 1GB     | c.yaml:2: capacity.memory: '1GB' is not a quantity; write 1Gi
        capacity: {memory: 512}     | c.yaml:1: capacity.memory: '512' is too little
        kubeReserved: {memory: 512} | c.yaml:1: kubeReserved.memory: '512' means bytes; add a unit
        evictionHard: {memory.available: 100} | c.yaml:1: evictionHard.memory.available: '100' means bytes
        advisor: {memoryMargin: 1.5} | c.yaml:1: advisor.memoryMargin: '1.5' means bytes
        capacity: 2                 | c.yaml:1: capacity: expected settings
        guard: {maxFreeze: 5}       | c.yaml:1: guard.maxFreeze: '5' is not a duration
        guard: {interval: [1]}      | c.yaml:1: guard.interval: expected one value
        maxPods: 3;---;maxPods: 4   | c.yaml:3: a second document
        guard: {                    | c.yaml:1: not valid YAML
        topologyManagerPolicy: one  | c.yaml:1: topologyManagerPolicy: 'one' will not do; choose from none, best-effort
        qosReserved: {cpu: 5%}      | c.yaml:1: qosReserved.cpu: 'cpu: 5%' will not do
        cgroupsPerQOS: false        | c.yaml:1: cgroupsPerQOS: without cgroups for pods
        cpuManagerPolicyOptions: {full-pcpu-only: true} | c.yaml:1: cpuManagerPolicyOptions.full-pcpu-only: no such setting
        cpuManagerPolicyOptions: {full-pcpus-only: true, distribute-cpus-across-cores: true} | c.yaml:1: cpuManagerPolicyOptions.distribute-cpus-across-cores: it cannot be combined
        enforceNodeAllocatable: [kube-reserved] | c.yaml:1: enforceNodeAllocatable: kube-reserved needs a cgroup
        eviction: {load: {soft: 2}} | c.yaml:1: eviction.load: soft (2.0) is above hard (1.8)
        eviction: {load: {share: 0}} | c.yaml:1: eviction.load.share: '0' is too little
        eviction: {load: {mode: dry}} | c.yaml:1: eviction.load.mode: 'dry' will not do; choose from on, auto, dry-run, off
        enforceNodeAllocatable: pods | c.yaml:1: enforceNodeAllocatable: expected a list
        """)
    void errorsNameThePlaceAndTheFix(String lines, String message) {
        assertThatThrownBy(() -> parse(lines.replace(';', '\n').getBytes(UTF_8)))
                .isInstanceOf(Failure.class)
                .hasMessageStartingWith(message);
    }
}
