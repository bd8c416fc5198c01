# libullage_probe is optional: without clang or libbpf, Ullage is built without it.
find_program(CLANG clang)
find_library(LIBBPF bpf)
find_path(LIBBPF_INCLUDE bpf/libbpf_version.h)
if(LIBBPF_INCLUDE)
  file(STRINGS ${LIBBPF_INCLUDE}/bpf/libbpf_version.h LIBBPF_IS_RECENT REGEX "LIBBPF_MAJOR_VERSION [1-9]")
endif()
if(CLANG)
  execute_process(COMMAND ${CLANG} -print-targets OUTPUT_VARIABLE CLANG_TARGETS ERROR_QUIET)
endif()
if(CMAKE_CROSSCOMPILING OR NOT (CLANG_TARGETS MATCHES " bpf " AND LIBBPF AND LIBBPF_IS_RECENT))
  message(STATUS "Building without the probes, which need clang and libbpf 1.0 or later")
  return()
endif()

# Compiles NAME.bpf.c for the loader that embeds it. CO-RE needs the type information that -g brings. Debian keeps
# asm/types.h in a directory named for the architecture.
function(embed_program NAME LOADER)
  set(PROGRAM ${CMAKE_CURRENT_BINARY_DIR}/${NAME}.bpf.o)
  add_custom_command(
    OUTPUT ${PROGRAM}
    COMMAND ${CLANG} -target bpf -O2 -g -Wall -Wextra -Wno-unused-parameter $<$<BOOL:${ULLAGE_TESTS}>:-Werror>
            -fdebug-prefix-map=${CMAKE_CURRENT_SOURCE_DIR}=. -idirafter ${LIBBPF_INCLUDE}
            -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE} -c ${NAME}.bpf.c -o ${PROGRAM}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${NAME}.bpf.c ${NAME}.h kernel_types.h maps.h
    COMMAND_EXPAND_LISTS)
  set_source_files_properties(${LOADER} PROPERTIES OBJECT_DEPENDS ${PROGRAM} COMPILE_DEFINITIONS PROGRAM_FILE="${PROGRAM}")
endfunction()

# It is apart from libullage, so that a machine without libbpf loses only the probes.
add_library(ullage_probe SHARED disk_probe.c probe.c program.c)
embed_program(run_queue probe.c)
embed_program(disk_latency disk_probe.c)
set_target_properties(ullage_probe PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
target_include_directories(ullage_probe SYSTEM PRIVATE ${LIBBPF_INCLUDE})
target_link_libraries(ullage_probe PRIVATE ${LIBBPF})
target_link_options(ullage_probe PRIVATE -Wl,-z,relro,-z,now,-z,noexecstack)
