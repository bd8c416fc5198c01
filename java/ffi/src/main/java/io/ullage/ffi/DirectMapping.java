package io.ullage.ffi;

import com.sun.jna.FunctionMapper;
import com.sun.jna.Library;
import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import java.util.Locale;
import java.util.Map;

/** Binds a class's native methods to a library's functions: {@code setsUnion} to {@code PREFIXsets_union}. */
final class DirectMapping {
    private DirectMapping() {}

    static void register(Class<?> methods, String library, String prefix) {
        FunctionMapper snakeCase = (unused, method) ->
                prefix + method.getName().replaceAll("([A-Z])", "_$1").toLowerCase(Locale.ROOT);
        Native.register(methods, NativeLibrary.getInstance(library, Map.of(Library.OPTION_FUNCTION_MAPPER, snakeCase)));
    }
}
