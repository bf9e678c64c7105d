cmake_minimum_required(VERSION 3.18...3.30)
project(treevec LANGUAGES CXX)

option(TREEVEC_STRICT "Treat warnings as errors" OFF)
option(TREEVEC_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(TREEVEC_THIS_CPU "Build only the kernels that this processor will use" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

# A vector's bits must not depend on the compiler, so it may fuse and reorder nothing.
set(flags -ffp-contract=off -fno-math-errno -Wall -Wextra -Wno-psabi)
if(TREEVEC_STRICT)
  list(APPEND flags -Werror)
endif()
if(TREEVEC_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  list(APPEND flags ${sanitizers} -O1 -g1)
  add_link_options(${sanitizers})
endif()

nanobind_add_module(_core NOMINSIZE NB_SUPPRESS_WARNINGS native/python.cpp)
target_include_directories(_core PRIVATE native)
target_compile_options(_core PRIVATE ${flags})

# nanobind's own library does no hot work, and compiles five times faster as one file at -O1.
set_target_properties(nanobind-static PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(nanobind-static PRIVATE -O1)

# The core once more for each instruction set; the module picks one when it is imported.
function(add_kernels team)
  add_library(${team} OBJECT native/host/kernels.cpp)
  target_include_directories(${team} PRIVATE native)
  target_compile_definitions(${team} PRIVATE TEAM=${team} KERNELS=${team}_kernels TEAM_NAME="${team}")
  target_compile_options(${team} PRIVATE ${flags} -fno-exceptions -fno-rtti ${ARGN})
  target_link_libraries(_core PRIVATE ${team})
  target_compile_definitions(_core PRIVATE TREEVEC_HAS_${team})
endfunction()

include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" IS_X86_64)
if(IS_X86_64 AND TREEVEC_THIS_CPU)
  set(CMAKE_REQUIRED_FLAGS -march=native)
  check_cxx_symbol_exists(__AVX2__ "" CPU_HAS_AVX2)
  check_cxx_symbol_exists(__AVX512VL__ "" CPU_HAS_AVX512)
endif()

if(NOT IS_X86_64)
  set(teams baseline)
elseif(NOT TREEVEC_THIS_CPU)
  set(teams baseline avx2 avx512)
elseif(CPU_HAS_AVX512)
  set(teams avx512)
elseif(CPU_HAS_AVX2)
  set(teams avx2)
else()
  set(teams baseline)
endif()
set(avx2_flags -mavx2 -mfma)
set(avx512_flags ${avx2_flags} -mavx512f -mavx512vl)
foreach(team IN LISTS teams)
  add_kernels(${team} ${${team}_flags})
endforeach()

install(TARGETS _core LIBRARY DESTINATION treevec)
# A GPU's kernels are compiled where they run, from these.
install(DIRECTORY native/team native/decoder DESTINATION treevec/_kernels)
install(FILES native/cuda.cu native/encoder.h native/interface.h DESTINATION treevec/_kernels)
