package io.ullage.core.space;

import java.util.Map;

/**
 * What one job is writing, at one moment.
 *
 * @param open the space that each file takes, of those that it has open for writing
 * @param writtenBytes all that it has written, to pipes and sockets too
 * @param storedBytes what of that was for a disk
 */
public record Writes(Map<FileId, Long> open, long writtenBytes, long storedBytes) {
    /** Which file it is, whatever its name. */
    public record FileId(long device, long inode) {}
}
