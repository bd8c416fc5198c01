package io.ullage.linux.backend.kubelet;

import io.ullage.linux.kernel.KernelFiles;
import java.nio.file.Path;
import java.util.Locale;

/** Which of a kubelet's own managers hand out CPUs and memory nodes. What they do is left to them. */
public record KubeletManagers(boolean cpus, boolean memory) {
    /** Its state files say what it runs with, whether that came from a flag, a file or a drop-in. */
    public static KubeletManagers of(Path kubeletDir) {
        return new KubeletManagers(
                isStatic(kubeletDir.resolve("cpu_manager_state")),
                isStatic(kubeletDir.resolve("memory_manager_state")));
    }

    private static boolean isStatic(Path state) {
        return KernelFiles.read(state).orElse("").toLowerCase(Locale.ROOT).contains("\"policyname\":\"static\"");
    }
}
