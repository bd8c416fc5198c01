package io.ullage.linux.systemd;

import java.util.List;
import org.freedesktop.dbus.DBusPath;
import org.freedesktop.dbus.Struct;
import org.freedesktop.dbus.annotations.DBusInterfaceName;
import org.freedesktop.dbus.annotations.DBusMemberName;
import org.freedesktop.dbus.annotations.Position;
import org.freedesktop.dbus.interfaces.DBusInterface;
import org.freedesktop.dbus.types.Variant;

/** The part of org.freedesktop.systemd1(5) that Ullage calls. */
@DBusInterfaceName("org.freedesktop.systemd1.Manager")
public interface SystemdManager extends DBusInterface {
    @DBusMemberName("StartTransientUnit")
    DBusPath startTransientUnit(String name, String mode, List<Property> properties, List<AuxiliaryUnit> none);

    @DBusMemberName("StartUnit")
    DBusPath startUnit(String name, String mode);

    @DBusMemberName("StopUnit")
    DBusPath stopUnit(String name, String mode);

    @DBusMemberName("SetUnitProperties")
    void setUnitProperties(String name, boolean untilReboot, List<Property> properties);

    /** {@code (sv)} */
    final class Property extends Struct {
        @Position(0)
        public final String name;

        @Position(1)
        public final Variant<?> value;

        public Property(String name, Variant<?> value) {
            this.name = name;
            this.value = value;
        }
    }

    /** {@code (sa(sv))}, which is only ever needed for the signature. */
    final class AuxiliaryUnit extends Struct {
        @Position(0)
        public final String name;

        @Position(1)
        public final List<Property> properties;

        public AuxiliaryUnit(String name, List<Property> properties) {
            this.name = name;
            this.properties = properties;
        }
    }
}
