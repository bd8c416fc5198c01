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
  message(STATUS "Building without the run-queue probe, which needs clang and libbpf 1.0 or later")
  return()
endif()

# CO-RE needs the type information that -g brings. Debian keeps asm/types.h in a directory named for the architecture.
set(PROGRAM ${CMAKE_CURRENT_BINARY_DIR}/run_queue.bpf.o)
add_custom_command(
  OUTPUT ${PROGRAM}
  COMMAND ${CLANG} -target bpf -O2 -g -Wall -Wextra -Wno-unused-parameter $<$<BOOL:${ULLAGE_TESTS}>:-Werror>
          -fdebug-prefix-map=${CMAKE_CURRENT_SOURCE_DIR}=. -idirafter ${LIBBPF_INCLUDE}
          -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE} -c run_queue.bpf.c -o ${PROGRAM}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS run_queue.bpf.c kernel_types.h run_queue.h
  COMMAND_EXPAND_LISTS)

# It is apart from libullage, so that a machine without libbpf loses only the probe.
add_library(ullage_probe SHARED probe.c)
set_source_files_properties(probe.c PROPERTIES OBJECT_DEPENDS ${PROGRAM} COMPILE_DEFINITIONS PROGRAM_FILE="${PROGRAM}")
set_target_properties(ullage_probe PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
target_include_directories(ullage_probe SYSTEM PRIVATE ${LIBBPF_INCLUDE})
target_link_libraries(ullage_probe PRIVATE ${LIBBPF})
target_link_options(ullage_probe PRIVATE -Wl,-z,relro,-z,now,-z,noexecstack)
