package io.ullage.formats.settings;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ullage.core.quantity.Amounts;
import io.ullage.core.settings.FreeFloors;
import java.io.ByteArrayInputStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FreeFloorsParserTest {
    private static FreeFloors parse(String disk) {
        return SettingsFile.parse("f", new ByteArrayInputStream(("disk: {" + disk + "}").getBytes(UTF_8)))
                .disk()
                .free();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            guard: true                                | 1000   | 100
            guard: true                                | 100000 | 2048
            keepFree: 5%                               | 100000 | 5000
            keepFree: 5 %                              | 100000 | 5000
            keepFree: 10Gi                             | 100000 | 10240
            keepFree: 10Gi                             | 1000   | 500
            keepFree: 0                                | 1000   | 0
            keepFree: 1Gi, keepFreeOn: {/data: 0}      | 100000 | 0
            keepFree: 0, keepFreeOn: {/data: 900Mi}    | 1000   | 900
            """)
    void givesTheFloorOfAFilesystem(String disk, long totalMib, long floorMib) {
        FreeFloors floors = parse(disk);

        assertThat(floors.bytesOf(totalMib * Amounts.MIB, floors.byPath().get("/data")))
                .isEqualTo(floorMib * Amounts.MIB);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            keepFree: 512           | at least 1Mi
            keepFree: 90%           | from 0 to 50
            keepFreeOn: {data: 1Gi} | not an absolute path
            """)
    void refusesASlip(String disk, String message) {
        assertThatThrownBy(() -> parse(disk)).hasMessageContaining(message);
    }
}
