find_package(GTest REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp)
add_executable(unit_tests ${sources})
target_include_directories(unit_tests PRIVATE .)
target_compile_definitions(unit_tests PRIVATE TESTS_DIRECTORY="${CMAKE_CURRENT_SOURCE_DIR}")
# Optimising GoogleMock's templates would double the time of the build.
target_compile_options(unit_tests PRIVATE -O0)
target_link_libraries(unit_tests PRIVATE allclear_cli GTest::gmock GTest::gtest_main)
set_target_properties(unit_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_test(NAME unit_tests COMMAND unit_tests)

add_executable(scheduling_benchmark EXCLUDE_FROM_ALL benchmarks/scheduling.cpp support/model_cluster.cpp
                                                     support/model_libraries.cpp support/model_network.cpp)
target_include_directories(scheduling_benchmark PRIVATE .)
target_link_libraries(scheduling_benchmark PRIVATE allclear_report)
set_target_properties(scheduling_benchmark PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_executable(inspecting_benchmark EXCLUDE_FROM_ALL benchmarks/inspecting.cpp support/model_job.cpp)
target_include_directories(inspecting_benchmark PRIVATE .)
target_link_libraries(inspecting_benchmark PRIVATE allclear_report)
set_target_properties(inspecting_benchmark PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_subdirectory(stand_ins)

find_path(CUDA_HEADERS cuda.h PATHS /usr/local/cuda/include)
find_path(NCCL_HEADERS nccl.h PATHS /usr/local/cuda/include)
if(CUDA_HEADERS AND NCCL_HEADERS)
  add_library(vendor_signatures OBJECT gpu/signatures.cpp)
  target_include_directories(vendor_signatures SYSTEM PRIVATE ${CUDA_HEADERS} ${NCCL_HEADERS})
  target_link_libraries(vendor_signatures PRIVATE allclear_model)
endif()

find_path(HIP_HEADERS hip/hip_runtime_api.h PATHS /opt/rocm/include)
if(HIP_HEADERS)
  add_library(hip_signatures OBJECT gpu/hip_signatures.cpp)
  target_include_directories(hip_signatures SYSTEM PRIVATE ${HIP_HEADERS})
  target_compile_definitions(hip_signatures PRIVATE __HIP_PLATFORM_AMD__)
  target_link_libraries(hip_signatures PRIVATE allclear_base)
endif()
