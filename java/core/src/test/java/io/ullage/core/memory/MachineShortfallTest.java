package io.ullage.core.memory;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MachineShortfallTest {
    @ParameterizedTest(name = "{0}")
    @CsvSource(textBlock = """
        # behaviour,                          held, cache, unsorted, lendable, free
        daemons within their reservation,     300,  0,     0,        0,        0
        daemons beyond it,                    450,  0,     0,        150,      150
        their cache fills but is not needed,  200,  250,   0,        0,        150
        growth of pods is not theirs,         300,  0,     100,      0,        0
        """)
    void countsWhatOthersTakeBeyondTheirReservation(
            String behaviour, long held, long cache, long unsorted, long lendable, long free) {
        MemoryAccount pods = MemoryAccount.ofHeap(200).plus(MemoryAccount.ofUnsorted(unsorted));
        MemoryAccount machine = MemoryAccount.ofHeap(200 + unsorted + held)
                .plus(new MemoryAccount(cache, 0, 0, 0, 0, 0, 0, cache, 0, 0, 0));

        assertThat(MachineShortfall.of(machine, 1000, pods, 700)).isEqualTo(new MachineShortfall(lendable, free));
    }
}
