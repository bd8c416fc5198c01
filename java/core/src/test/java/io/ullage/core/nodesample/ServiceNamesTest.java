package io.ullage.core.nodesample;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ServiceNamesTest {
    private static final String ID = "0123456789ab" + "f".repeat(52);
    private static final List<String> NAMES = List.of(
            "postgresql@15-main.service",
            "cron.service",
            "getty@tty1.service",
            "getty@tty2.service",
            "docker-0123456789ab.scope",
            "shop/web",
            "web.service",
            "ssh.service",
            "ssh@1.service",
            "adopted/crun-" + ID + ".scope");

    @ParameterizedTest
    @CsvSource(textBlock = """
        cron.service,       cron.service
        cron,               cron.service
        postgresql.service, postgresql@15-main.service
        postgresql,         postgresql@15-main.service
        postgresql@15-main, postgresql@15-main.service
        ssh.service,        ssh.service
        web,                shop/web
        docker-ID.scope,    docker-0123456789ab.scope
        ID,                 docker-0123456789ab.scope
        crun-ID.scope,      adopted/crun-ID.scope
        postgres,
        c.*,
        """)
    void findsTheNameThatIsMeant(String given, String expected) {
        assertThat(ServiceNames.oneOf(NAMES, given.replace("ID", ID)))
                .isEqualTo(Optional.ofNullable(expected).map(name -> name.replace("ID", ID)));
    }

    @Test
    void severalInstancesAreAnError() {
        assertThatThrownBy(() -> ServiceNames.oneOf(NAMES, "getty.service"))
                .hasMessageContaining("[getty@tty1.service, getty@tty2.service]");
    }

    @Test
    void aUnitHasItsOwnNameAndAnyOtherCgroupItsPath() {
        assertThat(Stream.of("system.slice/cron.service", "system.slice/docker-" + ID + ".scope", "docker/" + ID)
                        .map(ServiceNames::ofCgroup))
                .containsExactly("cron.service", "docker-0123456789ab.scope", "docker/0123456789ab");
    }
}
