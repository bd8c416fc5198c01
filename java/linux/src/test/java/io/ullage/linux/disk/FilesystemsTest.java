package io.ullage.linux.disk;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class FilesystemsTest {
    @Test
    void listsEachLocalWritableFilesystemOnce() {
        List<String> mounts = """
                1 0 8:1 / / rw shared:1 - ext4 /dev/sda1 rw
                2 1 8:1 /usr /usr ro - ext4 /dev/sda1 rw
                3 1 8:2 / /home ro - xfs /dev/sda2 rw,attr2
                4 1 8:3 / /archive ro - ext4 /dev/sda3 ro
                5 1 0:5 / /proc rw - proc proc rw
                6 1 0:6 / /my\\040scratch rw - tmpfs tmpfs rw,size=1g
                7 1 8:4 / /mnt rw - ext4 /dev/sda4 rw
                8 7 0:8 / /mnt rw - nfs4 server:/ rw
                9 1 8:5 / /windows rw - fuseblk /dev/sda5 rw
                10 1 0:10 / /var/lib/docker/merged rw - overlay overlay rw
                """.lines().toList();

        assertThat(Filesystems.of(mounts, List.of("nodev\tproc", "nodev\tnfs4", "\text4", "\txfs", "\tfuseblk")))
                .map(found -> found.point() + " " + found.inMemory())
                .containsExactly("/ false", "/home false", "/my scratch true");
    }
}
