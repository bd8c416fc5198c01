package io.ullage.cli.jobs;

import com.sun.jna.Native;
import com.sun.jna.Platform;
import com.sun.jna.Pointer;
import org.jspecify.annotations.Nullable;

/** The names of users, from wherever the C library gets them. */
final class Users {
    static {
        Native.register(Users.class, Platform.C_LIBRARY_NAME);
    }

    private Users() {}

    private static native @Nullable Pointer getpwuid(int user);

    /** Returns the number for a user who has no name. */
    static String nameOf(int user) {
        Pointer entry = getpwuid(user);
        return entry == null
                ? Integer.toUnsignedString(user)
                : entry.getPointer(0).getString(0);
    }
}
