package io.ullage.linux.process;

import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Work on a set of processes or threads, any of which may start another between being listed and being dealt with. */
public final class UntilStable {
    private static final int MOST = 10;

    private UntilStable() {}

    /** Lists, acts on those that are new, and lists again until none is. */
    public static <T> void overAll(Supplier<? extends Collection<T>> list, Consumer<T> action) {
        Set<T> done = new HashSet<>();
        for (int pass = 0; pass < MOST; pass++) {
            List<T> fresh = list.get().stream().filter(done::add).toList();
            if (fresh.isEmpty()) {
                return;
            }
            fresh.forEach(action);
        }
    }
}
