package io.ullage.harness.surface;

import static org.assertj.core.api.Assertions.fail;

import com.google.common.collect.Sets;
import io.ullage.harness.Sandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;

/** Holds all that users' programs may depend on to a checked-in list, so that a change to it is deliberate. */
class PublicSurfaceIT {
    private static final Path LISTED = Sandbox.CHECKOUT.resolve("java/harness/src/test/resources/public-surface.txt");
    private static final Path FOUND = Sandbox.CHECKOUT.resolve("target/public-surface.txt");

    @Test
    void isAsListed() throws Exception {
        Set<String> found = new TreeSet<>();
        found.addAll(CommandSurface.lines());
        found.addAll(SettingsSurface.lines());
        found.addAll(DeclaredSurface.lines());
        compare(new TreeSet<>(Files.readAllLines(LISTED)), found);
    }

    private static void compare(Set<String> listed, Set<String> found) throws IOException {
        if (listed.equals(found)) {
            return;
        }
        Files.write(FOUND, found);
        var changes = new StringBuilder();
        Sets.difference(listed, found).forEach(line -> changes.append("- " + line + "\n"));
        Sets.difference(found, listed).forEach(line -> changes.append("+ " + line + "\n"));
        fail("""
                The public surface has changed:
                %s
                A line that has gone may break users' programs, and needs an upgrade step in CHANGELOG.md.
                If you mean all of this, run: cp %s %s""", changes, FOUND, LISTED);
    }
}
