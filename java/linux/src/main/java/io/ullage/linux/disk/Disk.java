package io.ullage.linux.disk;

/**
 * A device with nothing beneath it.
 *
 * @param number {@code MAJOR:MINOR}
 */
public record Disk(String name, String number) {}
