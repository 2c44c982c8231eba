set(CMAKE_UNITY_BUILD OFF)

# What all stand-ins of a process share. The servers of tests/servers also preload it, for its clock.
add_library(stand_in SHARED device_memory.cpp clock.cpp ethtool.cpp setting.cpp star.cpp)
target_compile_options(stand_in PRIVATE -O1)
set_target_properties(stand_in PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand_ins)

# stand_in(NAME SOURCES PATH...): a library under each of those paths in build/stand_ins.
function(stand_in name sources)
  add_library(stand_in_${name} MODULE ${sources})
  target_link_libraries(stand_in_${name} PRIVATE stand_in)
  foreach(path ${ARGN})
    get_filename_component(directory ${PROJECT_BINARY_DIR}/stand_ins/${path} DIRECTORY)
    file(MAKE_DIRECTORY ${directory})
    add_custom_command(TARGET stand_in_${name} POST_BUILD COMMAND ${CMAKE_COMMAND} -E copy
                       $<TARGET_FILE:stand_in_${name}> ${PROJECT_BINARY_DIR}/stand_ins/${path})
  endforeach()
endfunction()

stand_in(cuda "cuda.cpp;nvml.cpp" cuda/libcuda.so.1 cuda/libnvidia-ml.so.1)
stand_in(nvshmem nvshmem.cpp nvshmem/libnvshmem_host.so.3)
stand_in(ascend ascend.cpp ascend/libacl_rt.so ascend/libhccl.so)
stand_in(verbs verbs.cpp verbs/libibverbs.so.1)
foreach(tool npu-smi hccn_tool)
  configure_file(ascend_tools.sh ${PROJECT_BINARY_DIR}/stand_ins/ascend/${tool} COPYONLY)
endforeach()

# RCCL is NCCL, linked with HIP.
add_library(stand_in_collectives OBJECT nccl.cpp nccl_network.cpp)
set_target_properties(stand_in_collectives PROPERTIES POSITION_INDEPENDENT_CODE ON)
add_library(stand_in_hip SHARED hip.cpp)
target_link_libraries(stand_in_hip PRIVATE stand_in)
set_target_properties(stand_in_hip PROPERTIES OUTPUT_NAME amdhip64 SOVERSION 6
                                              LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand_ins/rocm)
stand_in(nccl $<TARGET_OBJECTS:stand_in_collectives> cuda/libnccl.so.2)
stand_in(rccl $<TARGET_OBJECTS:stand_in_collectives> rocm/librccl.so.1)
target_link_libraries(stand_in_rccl PRIVATE -Wl,--no-as-needed stand_in_hip)
