package io.ullage.kubernetes.pods;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.zones.ZoneReport;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class KubeletTopologyConfigTest {
    @TempDir
    Path process;

    private void write(String path, String text) throws IOException {
        Path file = process.resolve("root" + path);
        Files.createDirectories(file.getParent());
        Files.writeString(file, text);
    }

    private String rules(List<String> flags) {
        ZoneReport.Rules rules = KubeletTopologyConfig.rulesOf(flags, process);
        return rules.policy().name().toLowerCase(Locale.ROOT).replace('_', '-')
                + (rules.podScope() ? " pod" : " container");
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
        '',                                                              none container
        --config /k.json,                                                best-effort pod
        --config /k.json --config-dir /d,                                single-numa-node pod
        --config-dir /d --config /k.json --topology-manager-policy none, none pod
        --config-dir /absent,                                            none container
        """)
    void flagsBeatDropInsWhichBeatTheFile(String flags, String expected) throws IOException {
        write("/k.json", "{\"topologyManagerPolicy\": \"best-effort\", \"topologyManagerScope\": \"pod\"}");
        write("/d/10-first.conf", "topologyManagerPolicy: restricted");
        write("/d/40-nested/a.conf", "topologyManagerPolicy: single-numa-node");
        write("/d/50-other.conf", "maxPods: 17");
        write("/d/60-old.conf.bak", "topologyManagerPolicy: none");

        assertThat(rules(List.of(flags.split(" ", -1)))).isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        ["server"]                                                          | restricted container
        ["agent","--kubelet-arg","topology-manager-scope=pod"]              | restricted pod
        ["agent","--kubelet-arg=--topology-manager-policy=best-effort"]     | best-effort container
        ["server","--data-dir","/opt/k3s"]                                  | single-numa-node container
        """)
    void k3sIsReadFromItsNodeAndItsDropIns(String annotation, String expected) throws IOException {
        write("/var/lib/rancher/k3s/agent/etc/kubelet.conf.d/10-own.conf", "topologyManagerPolicy: restricted");
        write("/opt/k3s/agent/etc/kubelet.conf.d/10-own.conf", "topologyManagerPolicy: single-numa-node");

        assertThat(rules(KubeletTopologyConfig.flagsOfK3s(annotation))).isEqualTo(expected);
    }
}
