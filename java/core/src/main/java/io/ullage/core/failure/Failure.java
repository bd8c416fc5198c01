package io.ullage.core.failure;

import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.NoSuchFileException;
import java.util.Objects;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/** A failure whose message gives the user its cause and its fix. Any other exception is a bug. */
public final class Failure extends RuntimeException {
    /** Whose move it is. */
    public enum Kind {
        FAILED,
        BAD_INPUT,
        MACHINE_LACKS
    }

    private static final int KEPT_AT_EACH_END = 1000;

    private final Kind kind;

    public Failure(Kind kind, String message, @Nullable Throwable cause) {
        super(shortened(message), cause);
        this.kind = kind;
    }

    /** A message may quote any amount of input. Its place comes first and its fix last. */
    private static String shortened(String message) {
        return message.length() <= 2 * KEPT_AT_EACH_END
                ? message
                : message.substring(0, KEPT_AT_EACH_END) + "..."
                        + message.substring(message.length() - KEPT_AT_EACH_END);
    }

    public static Failure failed(String message) {
        return new Failure(Kind.FAILED, message, null);
    }

    public static Failure badInput(String message) {
        return new Failure(Kind.BAD_INPUT, message, null);
    }

    public static Failure machineLacks(String message) {
        return new Failure(Kind.MACHINE_LACKS, message, null);
    }

    public Kind kind() {
        return kind;
    }

    /** One line about any exception. The JDK's file exceptions give a path and leave the cause to their class name. */
    public static String describe(Throwable error) {
        if ((error instanceof UncheckedIOException || error instanceof CompletionException)
                && error.getCause() != null) {
            return describe(error.getCause());
        }
        if (error instanceof AccessDeniedException denied) {
            return denied.getFile() + ": permission denied";
        }
        if (error instanceof NoSuchFileException missing) {
            return missing.getFile() + ": no such file or directory";
        }
        if (error instanceof FileAlreadyExistsException taken) {
            return taken.getFile() + ": a file is in the way";
        }
        return Objects.requireNonNullElse(error.getMessage(), error.toString());
    }
}
