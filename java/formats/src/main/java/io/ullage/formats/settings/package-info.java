/** The configuration file. */
@NullMarked
package io.ullage.formats.settings;

import org.jspecify.annotations.NullMarked;
