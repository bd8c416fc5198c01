package io.ullage.harness;

import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.process.ProcessPriorities;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * Loads that take turns on one CPU. A service that always wants that CPU waits behind batch for exactly as long as
 * batch runs, which the kernel counts by itself.
 */
public final class SharedCpu {
    private static final String SPIN = "while :; do :; done";

    private final Sandbox box;
    private final String cpu = Integer.toString(ProcessPriorities.affinity(0).first());

    public SharedCpu(Sandbox box) {
        this.box = box;
    }

    /** Starts a command there that ends within two minutes, and returns once it is in its cgroup. */
    public Process start(Cgroup cgroup, String... command) throws IOException {
        List<String> words = new ArrayList<>(
                List.of("sh", "-c", "read -r go && exec \"$@\"", "sh", "taskset", "-c", cpu, "timeout", "120"));
        words.addAll(List.of(command));
        Process process = box.start(box.command(words.toArray(String[]::new)));
        cgroup.attach((int) process.pid());
        process.getOutputStream().write('\n');
        process.getOutputStream().flush();
        return process;
    }

    /** Returns a command line that spins there, behind a launcher such as {@code ullage run}. */
    public String[] spinning(String... launcher) {
        return Stream.concat(Stream.of(launcher), Stream.of("taskset", "-c", cpu, "timeout", "120", "sh", "-c", SPIN))
                .toArray(String[]::new);
    }

    public Process spin(Cgroup cgroup) throws IOException {
        return start(cgroup, "sh", "-c", SPIN);
    }

    public static long usedNs(Cgroup cgroup) {
        return KernelFiles.readNumber(cgroup.file(Controller.CPUACCT, "cpuacct.usage"))
                .orElseThrow();
    }
}
