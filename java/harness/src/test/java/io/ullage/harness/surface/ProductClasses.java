package io.ullage.harness.surface;

import com.google.common.reflect.ClassPath;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Finds the product's classes by what they are, so that they may be renamed and moved. */
final class ProductClasses {
    private static final ClassLoader LOADER = ProductClasses.class.getClassLoader();
    private static final Set<ClassPath.ClassInfo> ALL = scan();

    private ProductClasses() {}

    private static Set<ClassPath.ClassInfo> scan() {
        try {
            return ClassPath.from(LOADER).getAllClasses();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static Stream<Class<?>> matching(Predicate<Class<?>> wanted) {
        return ALL.stream()
                .filter(info -> info.getName().startsWith("io.ullage."))
                .<Class<?>>map(ClassPath.ClassInfo::load)
                .filter(wanted);
    }
}
