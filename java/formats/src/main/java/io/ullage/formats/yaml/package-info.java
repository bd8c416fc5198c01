/** YAML and JSON as people write them, with errors that name the file, the line and the field. */
@NullMarked
package io.ullage.formats.yaml;

import org.jspecify.annotations.NullMarked;
