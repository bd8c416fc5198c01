cmake_minimum_required(VERSION 3.16)
project(ullage C)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -fstack-protector-strong)
option(ULLAGE_TESTS "Build the tests, under the sanitizers, and fail on a warning" OFF)
if(ULLAGE_TESTS) # A user's compiler may warn of things that ours do not.
  add_compile_options(-Werror)
endif()
include_directories(native/include)

set(SOURCES native/src/files.c native/src/formats.c native/src/process.c native/src/ring.c native/src/sets.c native/src/sweep.c)
add_library(ullage SHARED ${SOURCES})
target_link_options(ullage PRIVATE -Wl,-z,relro,-z,now,-z,noexecstack)

add_subdirectory(native/bpf)

add_executable(bare_sweep EXCLUDE_FROM_ALL bench/baselines/bare_sweep.c)
add_executable(queue_job EXCLUDE_FROM_ALL bench/baselines/queue_job.c)
add_executable(ping_pong EXCLUDE_FROM_ALL bench/baselines/ping_pong.c)

if(ULLAGE_TESTS)
  enable_testing()
  set(SANITIZE -fsanitize=undefined -fno-sanitize-recover=all)
  if(NOT CMAKE_CROSSCOMPILING) # Under qemu-user, ASan's leak check cannot stop the threads, and its start is slow.
    list(APPEND SANITIZE -fsanitize=address)
  endif()
  add_library(ullage_sanitized STATIC ${SOURCES})
  target_include_directories(ullage_sanitized PUBLIC native/src)
  target_compile_options(ullage_sanitized PUBLIC -g ${SANITIZE})
  target_link_options(ullage_sanitized PUBLIC ${SANITIZE})
  foreach(name files process ring sets sweep)
    add_executable(${name}_test native/test/${name}_test.c)
    target_link_libraries(${name}_test ullage_sanitized)
    add_test(NAME ${name} COMMAND ${name}_test)
  endforeach()
endif()

add_subdirectory(native/launcher)
