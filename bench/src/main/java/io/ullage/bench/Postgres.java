package io.ullage.bench;

import io.ullage.harness.Sandbox;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.kernel.KernelFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Debian's PostgreSQL and pgbench, started outside Ullage in a cgroup of their own. They end with the sandbox. */
final class Postgres {
    static final String REQUIREMENT = "needs Debian's postgresql";
    private static final String AS_NOBODY = "setpriv --reuid 65534 --regid 65534 --clear-groups ";

    final Cgroup cgroup;
    private final Sandbox box;
    private final Path programs;
    private final int port = Sandbox.freePort();

    Postgres(Sandbox box, Path programs) throws IOException {
        this.box = box;
        this.programs = programs;
        cgroup = box.scratch().child("postgresql.service");
    }

    static Optional<Path> findPrograms() {
        return KernelFiles.subdirectories(Path.of("/usr/lib/postgresql")).stream()
                .map(version -> version.resolve("bin"))
                .filter(bin -> Files.exists(bin.resolve("initdb")))
                .findFirst();
    }

    /** Starts the server with these options, and fills pgbench's tables: 15 MiB for each unit of scale. */
    void start(int scale, String options) throws IOException {
        finish("chmod a+x .; install -d -o 65534 data; " + AS_NOBODY + "initdb -N -U bench -A trust data");
        shell(cgroup, "exec timeout 900 " + AS_NOBODY + "postgres -D data -h 127.0.0.1 -k '' " + options);
        finish("for i in $(seq 100); do pg_isready && break; sleep 0.1; done; pgbench -i -s " + scale);
    }

    /** The latency of each transaction, in microseconds. At a fixed rate it counts from the planned start. */
    List<Long> pgbench(int seconds, String options) throws IOException {
        finish("pgbench -n -S -c 4 -T %d %s -l --log-prefix=log; mv log.* latencies".formatted(seconds, options));
        try (Stream<String> lines = Files.lines(box.directory.resolve("latencies"))) {
            return lines.map(line -> Long.valueOf(line.split(" ", -1)[2])).toList();
        }
    }

    /** Runs a script to its end, in the database's cgroup. */
    void finish(String script) throws IOException {
        if (shell(cgroup, script).onExit().join().exitValue() != 0) {
            throw new IOException(Files.readString(box.directory.resolve("loads.log")));
        }
    }

    /** Starts a script in any cgroup. PostgreSQL's programs are on its path, and know the way to this server. */
    Process shell(Cgroup where, String script) throws IOException {
        String preamble =
                "read go || :; export PATH=$0:$PATH PGHOST=127.0.0.1 PGPORT=$1 PGUSER=bench PGDATABASE=postgres; ";
        Process shell = box.start(box.command("sh", "-ec", preamble + script, programs.toString(), "" + port)
                .redirectErrorStream(true)
                .redirectOutput(ProcessBuilder.Redirect.appendTo(
                        box.directory.resolve("loads.log").toFile())));
        where.attach((int) shell.pid());
        shell.getOutputStream().close();
        return shell;
    }
}
