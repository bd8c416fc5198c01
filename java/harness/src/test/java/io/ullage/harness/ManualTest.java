package io.ullage.harness;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The manual, the dashboard and the alerts, against the code. */
class ManualTest {
    private static Set<String> found(String pattern, String folder) throws IOException {
        Set<String> names = new TreeSet<>();
        try (Stream<Path> files = Files.walk(Sandbox.CHECKOUT.resolve(folder))) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                Pattern.compile(pattern)
                        .matcher(Files.readString(file))
                        .results()
                        .forEach(match -> names.add(match.group(1)));
            }
        }
        assertThat(names).as(folder).isNotEmpty();
        return names;
    }

    @Test
    void everySettingThatIsReadIsDescribed() throws IOException {
        Set<String> keys = found(
                "\\.(?:get|section|flag)\\(\\s*\"(\\w+)\"", "java/formats/src/main/java/io/ullage/formats/settings");
        // These two only wrap a kubelet's file.
        keys.removeAll(Set.of("kind", "kubeletconfig"));
        assertThat(found("(\\w+)", "docs/configuration.md")).containsAll(keys);
    }

    @Test
    void theDashboardAndTheAlertsUseMetricsThatExist() throws IOException {
        Set<String> exported =
                found("\"(?:ullage_)?([a-z_]+?)(?:_total)?\"", "java/agent/src/main/java/io/ullage/agent/metrics");
        assertThat(exported).containsAll(found("ullage_([a-z_]+?)(?:_total|_bucket)?\\b", "deploy/monitoring"));
    }

    @Test
    void everyPageThatIsLinkedToExists() throws IOException {
        for (String from : List.of("docs", "README.md", "CONTRIBUTING.md")) {
            Path folder = from.equals("docs") ? Sandbox.CHECKOUT.resolve(from) : Sandbox.CHECKOUT;
            assertThat(found("]\\(([^):#]+)[)#]", from))
                    .allSatisfy(link -> assertThat(folder.resolve(link)).exists());
        }
    }
}
