package io.ullage.linux.sampling;

import static io.ullage.core.quantity.Amounts.MIB;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ullage.core.memory.MemoryAccount;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.assertj.core.data.Offset;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The account, over cgroup files that were recorded while real programs ran. */
class MemoryReaderTest {
    private static final String MEMINFO = """
            MemTotal:       16777216 kB
            MemFree:         1048576 kB
            MemAvailable:    3145728 kB
            SwapCached:            0 kB
            Active(file):    1048576 kB
            Inactive(file):  1048576 kB
            SwapTotal:       4194304 kB
            SwapFree:        3145728 kB
            Hugetlb:         4194304 kB
            """;

    @TempDir
    Path directory;

    private Path write(String name, String text) throws IOException {
        return Files.writeString(directory.resolve(name), text);
    }

    private static MemoryAccount read(List<Path> files) {
        return new MemoryReader().read(SampleFiles.row(files)).account();
    }

    /** A recording is the files one after another, each below a line with its name. */
    private List<Path> unpack(String recording) throws IOException {
        List<Path> files = new ArrayList<>();
        try (InputStream text = getClass().getResourceAsStream("/memory/" + recording + ".txt")) {
            for (String file : new String(text.readAllBytes(), UTF_8)
                    .substring("== ".length())
                    .split("== ", -1)) {
                String[] nameAndText = file.split("\n", 2);
                files.add(write(nameAndText[0], nameAndText[1]));
            }
        }
        return files;
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(textBlock = """
        # recording,    it truly held (MiB),                                 held, needs, frees
        v1-postgres,    72 of shared buffers and 320 of tables in use,       87,   410,   15
        v2-postgres,    72 of shared buffers; the lists hide its tables,     82,   85,    10
        v1-redis,       208 of heap,                                         209,  216,   209
        v2-redis,       211 of heap,                                         212,  215,   212
        v1-make,        two compilers' heaps of 170 each,                    341,  341,   341
        v2-gcc,         85 of heap,                                          84,   84,    84
        v1-xz,          232 of heap,                                         232,  232,   232
        v1-dd-writing,  1 of heap,                                           2,    2,     2
        v2-dd-writing,  1 of heap,                                           2,    2,     2
        v1-reread,      a file of 250 that it read four times,               0,    250,   0
        v1-lazyfree,    30 of heap and 300 lazily freed,                     31,   31,    31
        v2-lazyfree,    30 of heap and 300 lazily freed,                     31,   31,    31
        v1-mlock,       a locked file of 300,                                300,  300,   300
        v2-mlock,       a locked file of 300,                                300,  300,   300
        v1-pipes,       300 in pipes,                                        305,  305,   305
        v2-pipes,       300 in pipes,                                        305,  305,   305
        v2-sockets,     300 in sockets,                                      311,  311,   311
        v2-dentries,    nothing but 61 of dentries,                          0,    0,     0
        v1-shared,      300 of shared memory,                                301,  301,   1
        v2-shared,      300 of shared memory,                                301,  301,   1
        v2-forks,       150 of heap in eight processes,                      153,  153,   153
        """)
    void countsWhatRealProgramsHold(String recording, String truth, long held, long needs, long frees)
            throws IOException {
        MemoryAccount account = read(unpack(recording));
        assertThat(account.held()).isCloseTo(held * MIB, Offset.offset(4 * MIB));
        assertThat(account.needs()).isCloseTo(needs * MIB, Offset.offset(6 * MIB));
        assertThat(account.frees(0)).isCloseTo(frees * MIB, Offset.offset(4 * MIB));
    }

    @Test
    void theMachineHoldsNeitherItsHugePagesNorWhatZfsCanGiveBack() throws IOException {
        Path meminfo = write("meminfo", MEMINFO);
        assertThat(read(List.of(meminfo)))
                .extracting(MemoryAccount::held, MemoryAccount::swapped, MemoryAccount::cacheInUse)
                .containsExactly(9216 * MIB, 1024 * MIB, 1024 * MIB);
        Path arc = write(
                "arcstats",
                "name type data\nc_min    4    %d\nsize     4    %d\nmfu_size 4    %d\n"
                        .formatted(1024 * MIB, 7168 * MIB, 2048 * MIB));
        assertThat(read(List.of(meminfo, arc)))
                .extracting(MemoryAccount::held, MemoryAccount::cacheInUse)
                .containsExactly(3072 * MIB, 3072 * MIB);
    }

    @Test
    void readsTheFileOfOneNumaNode() throws IOException {
        String node = MEMINFO.lines()
                .limit(6)
                .filter(line -> !line.startsWith("MemAvailable"))
                .map(line -> "Node 12 " + line + "\n")
                .collect(Collectors.joining());
        assertThat(read(List.of(write("meminfo", node))).held()).isEqualTo(13_312 * MIB);
    }

    @Test
    void aCounterThatHasWrappedIsImpossible() throws IOException {
        List<Path> files = unpack("v2-redis");
        assertThat(read(files).isPossibleWithin(1024 * MIB, 0)).isTrue();
        Path stat = directory.resolve("memory.stat");
        Files.writeString(
                stat, Files.readString(stat).replaceAll("(?m)^active_anon .*", "active_anon " + Long.MAX_VALUE));
        assertThat(read(files).isPossibleWithin(1024 * MIB, 0)).isFalse();
    }

    @Test
    void whatHasGoneHoldsNothingAndWhatCannotBeReadIsAnError() throws IOException {
        assertThat(read(List.of(directory.resolve("memory.stat")))).isEqualTo(MemoryAccount.NONE);
        List<Path> files = unpack("v2-redis");
        write("memory.stat", "");
        assertThatThrownBy(() -> read(files)).hasMessageContaining("cannot read memory use");
    }
}
