package io.ullage.linux.process;

import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Optional;

/** Translates the pids that a process in another pid namespace knows. */
public final class PidNamespaces {
    private PidNamespaces() {}

    /** Returns the agent's pid for the process that {@code viewer} knows by this number, if both share a namespace. */
    public static Optional<Integer> translate(int number, int viewer) {
        int depth = numbersOf(viewer).size();
        if (depth <= 1) {
            return depth == 1 && number > 0 ? Optional.of(number) : Optional.empty();
        }
        return Procfs.pids().stream()
                .filter(pid -> {
                    List<String> numbers = numbersOf(pid);
                    return numbers.size() == depth
                            && numbers.get(depth - 1).equals(Integer.toString(number))
                            && isSameNamespace(pid, viewer);
                })
                .findFirst();
    }

    /** Returns its pid in each namespace, from the agent's down to its own. */
    private static List<String> numbersOf(int pid) {
        return KernelFiles.readAfter(Procfs.of(pid).resolve("status"), "NSpid:");
    }

    private static boolean isSameNamespace(int one, int other) {
        try {
            return Files.readSymbolicLink(Procfs.of(one).resolve("ns/pid"))
                    .equals(Files.readSymbolicLink(Procfs.of(other).resolve("ns/pid")));
        } catch (IOException goneOrHidden) {
            return false;
        }
    }
}
