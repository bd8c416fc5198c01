package io.ullage.linux.kernel;

import static java.nio.file.StandardWatchEventKinds.ENTRY_CREATE;
import static java.nio.file.StandardWatchEventKinds.ENTRY_DELETE;
import static java.nio.file.StandardWatchEventKinds.ENTRY_MODIFY;

import java.io.IOException;
import java.nio.file.FileSystems;
import java.nio.file.Path;
import java.nio.file.WatchKey;
import java.nio.file.WatchService;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/**
 * Tells whether anything has been written, made or removed in some directories, so that their files need not be read to
 * find out. For one thread.
 */
public final class DirectoryWatch implements AutoCloseable {
    /** Root's other programs draw on the same allowance of watches. */
    private final long most = KernelFiles.readNumber(Path.of("/proc/sys/fs/inotify/max_user_watches"))
                    .orElse(0L)
            / 4;

    private final Map<String, List<WatchKey>> keysByOwner = new HashMap<>();
    private @Nullable WatchService service;
    private int count;

    /** In place of the owner's earlier directories. If one cannot be watched, the owner is never quiet. */
    public void watch(String owner, Set<Path> directories) {
        forget(owner);
        if (directories.isEmpty() || count + directories.size() > most) {
            return;
        }
        List<WatchKey> keys = new ArrayList<>(directories.size());
        keysByOwner.put(owner, keys);
        try {
            service = service == null ? FileSystems.getDefault().newWatchService() : service;
            for (Path directory : directories) {
                keys.add(directory.register(service, ENTRY_CREATE, ENTRY_DELETE, ENTRY_MODIFY));
                count++;
            }
        } catch (IOException goneOrTooMany) {
            forget(owner);
        }
    }

    /** Whether nothing has happened since {@link #watch}. After an event the owner is forgotten. */
    public boolean isQuiet(String owner) {
        List<WatchKey> keys = keysByOwner.get(owner);
        if (keys != null
                && keys.stream()
                        .allMatch(key -> key.isValid() && key.pollEvents().isEmpty())) {
            return true;
        }
        forget(owner);
        return false;
    }

    public void forget(String owner) {
        for (WatchKey key : Objects.requireNonNullElse(keysByOwner.remove(owner), List.<WatchKey>of())) {
            key.cancel();
            count--;
        }
        // The keys are asked one by one, so the queue of those with events would only grow.
        while (service != null && service.poll() != null) {}
    }

    @Override
    public void close() {
        CloseHelper.close(service);
    }
}
