/** The BPF probe that tells a wait behind batch from any other wait for a CPU. */
@NullMarked
package io.ullage.linux.bpf;

import org.jspecify.annotations.NullMarked;
