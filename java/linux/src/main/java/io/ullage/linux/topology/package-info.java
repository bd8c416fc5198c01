/** Discovery of the machine from sysfs. */
@NullMarked
package io.ullage.linux.topology;

import org.jspecify.annotations.NullMarked;
