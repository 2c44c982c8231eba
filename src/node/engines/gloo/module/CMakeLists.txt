# Distributions ship Gloo only as a shared library, which is why it is a module beside the executable.
find_library(GLOO_LIBRARY gloo REQUIRED)

add_library(allclear_gloo MODULE module.cpp collectives.cpp reduce_scatter.cpp)
target_include_directories(allclear_gloo PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(allclear_gloo PRIVATE $<$<CONFIG:Release>:-O2>
                                             -idirafter ${CMAKE_CURRENT_SOURCE_DIR}/../missing_headers)
target_link_libraries(allclear_gloo PRIVATE ${GLOO_LIBRARY} Threads::Threads)
set_target_properties(allclear_gloo PROPERTIES OUTPUT_NAME allclear-gloo PREFIX "" SKIP_BUILD_RPATH ON
                                               LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/gloo)
add_custom_command(TARGET allclear_gloo POST_BUILD
                   COMMAND ${CMAKE_COMMAND} -DMODULE=$<TARGET_FILE:allclear_gloo> -DNEIGHBOUR=${GLOO_LIBRARY}
                           -DTRIPLET=${CMAKE_LIBRARY_ARCHITECTURE} -P ${PROJECT_SOURCE_DIR}/cmake/Bundle.cmake)

install(DIRECTORY ${PROJECT_BINARY_DIR}/gloo DESTINATION lib/allclear)
