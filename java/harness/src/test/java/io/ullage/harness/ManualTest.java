package io.ullage.harness;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.InstanceOfAssertFactories.PATH;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The manual, the dashboard and the alerts, against the code. */
class ManualTest {
    private static Set<String> found(String pattern, String directory) throws IOException {
        Set<String> names = new TreeSet<>();
        try (Stream<Path> files = Files.walk(Sandbox.CHECKOUT.resolve(directory))) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                Pattern.compile(pattern)
                        .matcher(Files.readString(file))
                        .results()
                        .forEach(match -> names.add(match.group(1)));
            }
        }
        assertThat(names).as(directory).isNotEmpty();
        return names;
    }

    @Test
    void everySettingThatIsReadIsDescribed() throws IOException {
        Set<String> keys = found(
                "\\.(?:get|section|flag)\\(\\s*\"(\\w+)\"", "java/formats/src/main/java/io/ullage/formats/settings");
        // Only a kubelet's file, or kubeadm's, has these.
        keys.removeAll(Set.of("kind", "kubeletconfig", "nodeRegistration", "podsPerCore"));
        assertThat(found("(\\w+)", "docs/configuration.md")).containsAll(keys);
    }

    /** The list is held to what the agent and the extender really export. */
    private static Set<String> exportedMetrics() throws IOException {
        String list = "java/harness/src/test/resources/public-surface.txt";
        Set<String> names = found("(?m)^metric (ullage_\\w+)\\S* (?!counter)", list);
        found("(?m)^metric (ullage_\\w+)\\S* counter", list).forEach(name -> names.add(name + "_total"));
        return names;
    }

    @Test
    void theManualHasEveryMetricAndNoOther() throws IOException {
        assertThat(found("`(ullage_\\w+)", "docs/metrics.md")).containsExactlyElementsOf(exportedMetrics());
    }

    @Test
    void theDashboardAndTheAlertsUseMetricsThatExist() throws IOException {
        assertThat(exportedMetrics()).containsAll(found("(ullage_\\w+?)(?:_bucket)?\\b", "deploy/monitoring"));
    }

    @Test
    void everyTestThatTheManualNamesExists() throws IOException {
        for (String name : found("`(\\w+(?:Test|IT)\\.\\w+)`", "docs/upstream.md")) {
            String[] parts = name.split("\\.", 2);
            try (Stream<Path> files = Files.find(
                    Sandbox.CHECKOUT.resolve("java"),
                    Integer.MAX_VALUE,
                    (file, unused) -> file.endsWith(parts[0] + ".java"))) {
                assertThat(files).as(name).singleElement(PATH).content().contains(" " + parts[1] + "(");
            }
        }
    }

    @Test
    void everyHeadingThatIsLinkedToExists() throws IOException {
        for (String link : found("]\\(([\\w-]+\\.md#[^)]+)\\)", "docs")) {
            String[] parts = link.split("#", 2);
            assertThat(found("(?m)^#+ (.+)", "docs/" + parts[0]))
                    .map(heading -> heading.toLowerCase(Locale.ROOT)
                            .replaceAll("[^\\w -]", "")
                            .replace(' ', '-'))
                    .as(link)
                    .contains(parts[1]);
        }
    }

    @Test
    void everyPageThatIsLinkedToExists() throws IOException {
        for (String from : List.of("docs", "README.md", "CONTRIBUTING.md")) {
            Path directory = from.equals("docs") ? Sandbox.CHECKOUT.resolve(from) : Sandbox.CHECKOUT;
            assertThat(found("]\\(([^):#]+)[)#]", from))
                    .allSatisfy(link -> assertThat(directory.resolve(link)).exists());
        }
    }
}
