# libdw with what it needs, in elfutils/ beside the executable, for the nodes that lack it.
find_library(DW_LIBRARY libdw.so.1 REQUIRED)
set(copy ${PROJECT_BINARY_DIR}/elfutils/libdw.so.1)
add_custom_command(OUTPUT ${copy} DEPENDS ${DW_LIBRARY}
                   COMMAND ${CMAKE_COMMAND} -E copy ${DW_LIBRARY} ${copy}
                   COMMAND ${CMAKE_COMMAND} -DMODULE=${copy} -DNEIGHBOUR=${DW_LIBRARY}
                           -DTRIPLET=${CMAKE_LIBRARY_ARCHITECTURE} -P ${PROJECT_SOURCE_DIR}/cmake/Bundle.cmake)
add_custom_target(allclear_elfutils DEPENDS ${copy})
install(DIRECTORY ${PROJECT_BINARY_DIR}/elfutils DESTINATION lib/allclear)
