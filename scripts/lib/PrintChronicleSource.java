import net.openhft.chronicle.hash.VanillaGlobalMutableState;
import net.openhft.chronicle.values.Values;

/** Makes Chronicle generate its class, whose source it prints under {@code -Dchronicle.values.dumpCode=true}. */
final class PrintChronicleSource {
    public static void main(String[] args) {
        Values.nativeClassFor(VanillaGlobalMutableState.class);
    }
}
